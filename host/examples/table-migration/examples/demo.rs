//! Plays the application and the operator through two migrations, each in a temporary database.

use anyhow::{Result, anyhow};
use rollgate::v2::revert_gate::{Action, RevertGate, Settings, Status};
use rollgate::{Limits, Plugin, Sandbox};
use rusqlite::Connection;
use std::time::Duration;
use table_migration::drive::Drive;
use table_migration::{open, storage};

const WINDOW_SECONDS: u32 = 3;

fn main() -> Result<()> {
    let plugin = Plugin::builtin(&Sandbox::new(Limits::default())?)?;
    println!("A cancel comes after the cutover. The window is {WINDOW_SECONDS} s.");
    migrate(&plugin, Action::Cancel)?;
    println!("\nA revert comes after the cutover.");
    migrate(&plugin, Action::Revert)
}

fn migrate(plugin: &Plugin<RevertGate>, in_the_window: Action) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("shop.db");
    let mut db = open(&path)?;
    db.execute_batch(
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT, quantity INTEGER);
         WITH RECURSIVE n (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
         INSERT INTO orders SELECT i, 'item ' || i, 1 + i % 9 FROM n",
    )?;
    show(&db)?;

    storage::create(&mut db)?;
    let settings = Settings { window_seconds: Some(WINDOW_SECONDS), ..Settings::default() };
    let mut drive = Drive::claim(open(&path)?, plugin.clone(), settings)?;
    let drive = std::thread::spawn(move || drive.run());

    order(&db, "placed during the copy")?;
    ask(&db, Action::Cutover)?;
    order(&db, "placed in the window")?;
    show(&db)?;
    ask(&db, in_the_window)?;

    let state = drive.join().map_err(|_| anyhow!("the drive panicked"))??;
    println!("  drive        stands down: {state}");
    show(&db)
}

fn order(db: &Connection, item: &str) -> Result<()> {
    db.execute("INSERT INTO orders (item, quantity) VALUES (?1, 1)", [item])?;
    println!("  application  an order is {item}");
    Ok(())
}

fn ask(db: &Connection, action: Action) -> Result<()> {
    let request = storage::request(db, action)?;
    loop {
        let verdict = storage::verdict(db, request)?;
        if verdict.status != Status::Pending {
            println!("  operator     {action}: {} ({})", verdict.status, verdict.reason);
            if let Some(message) = verdict.message {
                println!("               {message}");
            }
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn show(db: &Connection) -> Result<()> {
    let query = "SELECT (SELECT count(*) FROM orders),
        group_concat(name || iif(strict, ' (new schema)', ' (old schema)'), ', ' ORDER BY name)
        FROM pragma_table_list WHERE name GLOB 'orders*'";
    let (rows, tables): (i64, String) = db.query_row(query, [], |row| row.try_into())?;
    println!("  database     {rows} orders in {tables}");
    Ok(())
}
