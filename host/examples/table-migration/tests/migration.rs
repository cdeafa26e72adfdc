//! Real migrations, driven round by round. A table that is never migrated gets the same writes, to compare with.

use rollgate::v2::revert_gate::{Action, Next, Phase, RevertGate, Settings, State, Status};
use rollgate::{Limits, Plugin, Sandbox};
use rusqlite::Connection;
use rusqlite::types::Value;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use table_migration::drive::Drive;
use table_migration::{engine, open, storage};

const HOUR: u32 = 3600;

static PLUGIN: LazyLock<Plugin<RevertGate>> =
    LazyLock::new(|| Plugin::builtin(&Sandbox::new(Limits::default()).unwrap()).unwrap().without_deadline());

#[test]
fn a_cancel_in_the_window_is_refused_and_the_window_closes_by_itself() {
    let shop = Shop::migrating("");
    let mut drive = shop.drive(HOUR);
    shop.cut_over(&mut drive);

    let cancel = shop.request(Action::Cancel);
    assert_eq!(drive.round().unwrap(), Next::KeepDriving);
    shop.assert_verdict(cancel, Status::Failed, "revert_window");
    assert!(shop.message(cancel).is_some_and(|message| message.contains("Ask for revert")));
    assert_eq!(storage::read(&shop.db).unwrap().state, State::RevertWindow);
    shop.trade();

    shop.pass_time(HOUR / 2);
    assert_eq!(drive.round().unwrap(), Next::KeepDriving);
    shop.assert_holds(&["orders (new)", "orders_old (old)"]);
    shop.pass_time(HOUR / 2);
    assert_eq!(shop.finish(&mut drive), State::Completed);
    shop.assert_holds(&["orders (new)"]);
    assert!(shop.db.execute("INSERT INTO orders (item, quantity) VALUES ('nothing', 0)", []).is_err());
}

#[test]
fn a_cutover_that_errs_tells_the_operator_why_and_lands_once_that_is_mended() {
    let shop = Shop::migrating("");
    shop.db.execute_batch("CREATE TABLE orders_old (in_the_way)").unwrap();
    let mut drive = shop.drive(0);
    let cutover = shop.request(Action::Cutover);
    for _ in 0..10 {
        assert_eq!(drive.round().unwrap(), Next::KeepDriving);
    }
    shop.assert_verdict(cutover, Status::Pending, "waiting");
    let message = shop.message(cutover).unwrap();
    assert!(message.contains("unanswered") && message.contains("orders_old"), "{message}");

    shop.db.execute_batch("DROP TABLE orders_old").unwrap();
    assert_eq!(shop.finish(&mut drive), State::Completed);
    shop.assert_verdict(cutover, Status::Completed, "took_effect");
    assert_eq!(shop.message(cutover), None);
    shop.assert_holds(&["orders (new)"]);
}

#[test]
fn a_revert_brings_the_old_table_back_with_the_writes_of_the_window() {
    let shop = Shop::migrating("");
    let mut drive = shop.drive(HOUR);
    shop.cut_over(&mut drive);
    shop.trade();
    assert_eq!(drive.round().unwrap(), Next::KeepDriving);
    shop.assert_holds(&["orders (new)", "orders_old (old)"]);

    let revert = shop.request(Action::Revert);
    assert_eq!(shop.finish(&mut drive), State::Reverted);
    shop.assert_verdict(revert, Status::Completed, "took_effect");
    shop.trade();
    shop.assert_holds(&["orders (old)"]);
}

#[test]
fn a_cancel_during_the_copy_leaves_the_table_as_it_was() {
    let shop = Shop::migrating("");
    let mut drive = shop.drive(HOUR);
    let cancel = shop.request(Action::Cancel);
    assert_eq!(shop.request(Action::Cancel), cancel);

    assert_eq!(shop.finish(&mut drive), State::Cancelled);
    shop.assert_verdict(cancel, Status::Completed, "took_effect");
    shop.trade();
    shop.assert_holds(&["orders (old)"]);
}

#[test]
fn a_stopped_copy_is_resumed_by_the_next_drive() {
    let shop = Shop::migrating("");
    shop.request(Action::Stop);
    assert_eq!(shop.finish(&mut shop.drive(HOUR)), State::Stopped);
    shop.trade();

    let start = shop.request(Action::Start);
    let mut drive = shop.drive(HOUR);
    drive.round().unwrap();
    drive.round().unwrap();
    shop.assert_verdict(start, Status::Completed, "took_effect");
    shop.cut_over(&mut drive);
    shop.request(Action::SkipRevert);
    assert_eq!(shop.finish(&mut drive), State::Completed);
    shop.assert_holds(&["orders (new)"]);
}

#[test]
fn a_drive_that_lost_its_lease_sends_nothing_and_its_successor_closes_the_window() {
    let shop = Shop::migrating("");
    let mut first = shop.drive(0);
    shop.cut_over(&mut first);

    let mut second = shop.drive(0);
    assert_eq!(first.round().unwrap(), Next::Abort);
    shop.assert_holds(&["orders (new)", "orders_old (old)"]);
    assert_eq!(second.run().unwrap(), State::Completed);
    shop.assert_holds(&["orders (new)"]);
}

#[test]
fn a_row_that_does_not_fit_fails_the_migration_and_is_kept() {
    let before = Shop::migrating("UPDATE {table} SET quantity = 'a dozen' WHERE id = 1200");
    let during = Shop::migrating("");
    during.drive(HOUR).round().unwrap();
    during.write("INSERT OR IGNORE INTO {table} VALUES (0, 'behind the copy', 0)");

    for shop in [before, during] {
        let cutover = shop.request(Action::Cutover);
        assert_eq!(shop.finish(&mut shop.drive(HOUR)), State::Failed);
        shop.assert_verdict(cutover, Status::Failed, "outrun");
        shop.assert_holds(&["orders (old)"]);
    }
}

struct Shop {
    db: Connection,
    folder: tempfile::TempDir,
}

impl Shop {
    /// 2,000 orders, changed by `setup` before the migration begins.
    fn migrating(setup: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut shop = Self { db: open(&folder.path().join("shop.db")).unwrap(), folder };
        shop.write(
            "CREATE TABLE {table} (id INTEGER PRIMARY KEY, item TEXT, quantity INTEGER);
             WITH RECURSIVE n (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
             INSERT INTO {table} SELECT i, printf('%05d', i), 1 + i % 9 FROM n",
        );
        shop.write(setup);
        storage::create(&mut shop.db).unwrap();
        shop
    }

    /// Runs statements on `orders` and on the table that it must always equal.
    fn write(&self, sql: &str) {
        for table in ["orders", "expected"] {
            self.db.execute_batch(&sql.replace("{table}", table)).unwrap();
        }
    }

    /// Every kind of write, both behind the copy and ahead of it.
    fn trade(&self) {
        self.write(
            "INSERT INTO {table} (item, quantity) VALUES ('O''Brien''s \"tea\"; --', 2), ('1e3', 1), ('茶', 3);
             UPDATE {table} SET quantity = quantity + 1 WHERE id % 100 = 0;
             UPDATE {table} SET id = -id WHERE id = (SELECT max(id) FROM {table} WHERE id < 1900);
             REPLACE INTO {table} SELECT 7, item || '+', quantity FROM {table} WHERE id = 7;
             DELETE FROM {table} WHERE id = (SELECT min(id) FROM {table} WHERE id > 10)",
        );
    }

    fn drive(&self, window_seconds: u32) -> Drive {
        let settings = Settings { window_seconds: Some(window_seconds), ..Settings::default() };
        Drive::claim(open(&self.folder.path().join("shop.db")).unwrap(), PLUGIN.clone(), settings).unwrap()
    }

    fn request(&self, action: Action) -> i64 {
        storage::request(&self.db, action).unwrap()
    }

    fn message(&self, request: i64) -> Option<String> {
        storage::verdict(&self.db, request).unwrap().message
    }

    /// Returns as soon as the window is open, before the drive has seen that it is.
    fn cut_over(&self, drive: &mut Drive) {
        self.request(Action::Cutover);
        for _ in 0..100 {
            self.trade();
            assert_eq!(drive.round().unwrap(), Next::KeepDriving);
            if engine::poll(&self.db).unwrap().phase == Phase::RevertWindow {
                return;
            }
        }
        panic!("the cutover never came");
    }

    fn pass_time(&self, seconds: u32) {
        self.db.execute("UPDATE engine SET cut_over_at = cut_over_at - ?1", [seconds]).unwrap();
    }

    fn finish(&self, drive: &mut Drive) -> State {
        let deadline = Instant::now() + Duration::from_secs(60);
        while drive.round().unwrap() != Next::StandDown {
            assert!(Instant::now() < deadline, "the drive never stood down");
            std::thread::sleep(Duration::from_millis(10));
        }
        storage::read(&self.db).unwrap().state
    }

    #[track_caller]
    fn assert_verdict(&self, request: i64, status: Status, reason: &str) {
        let verdict = storage::verdict(&self.db, request).unwrap();
        assert_eq!((verdict.status, verdict.reason.as_str()), (status, reason));
        assert_eq!(verdict.took_effect, reason == "took_effect");
    }

    /// These tables exist, with the old or the new schema, and no order is lost or changed.
    #[track_caller]
    fn assert_holds(&self, tables: &[&str]) {
        let query = "SELECT name || iif(strict, ' (new)', ' (old)') FROM pragma_table_list WHERE name GLOB 'orders*'";
        let tables: Vec<_> = tables.iter().map(|table| [Value::Text(table.to_string())]).collect();
        assert_eq!(self.rows(&format!("{query} ORDER BY name")), tables);
        let expected = self.rows("SELECT * FROM expected ORDER BY id");
        assert!(expected.len() >= 2000);
        assert!(self.rows("SELECT * FROM orders ORDER BY id") == expected, "the orders differ");
    }

    fn rows(&self, query: &str) -> Vec<Vec<Value>> {
        let mut query = self.db.prepare(query).unwrap();
        let columns = query.column_count();
        query.query_map([], |row| (0..columns).map(|i| row.get(i)).collect()).unwrap().map(Result::unwrap).collect()
    }
}
