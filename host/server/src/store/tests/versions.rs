//! The tables that say which plugin decides.

use crate::store::{Attachments, ServerSettings, Store, StoreError, Version};
use rollgate::Limits;
use rollgate::swap::{Command, Digest};
use std::time::SystemTime;

pub fn suite(store: &Store) {
    a_row_is_conditional_and_keeps_only_the_bytes_it_names(store);
    what_became_of_files_is_kept(store);
    the_settings_are_those_of_the_servers_since_the_last_start(store);
    store.set_model_check("v", &[1, 2]).unwrap();
    assert_eq!(["v", "w"].map(|name| store.model_check::<[u8; 2]>(name).unwrap()), [Some([1, 2]), None]);
}

fn run(store: &Store, command: Command<Version>, attachments: Attachments) {
    let mut stored = store.versions("p").unwrap();
    stored.plugin.versions.run(command, "", SystemTime::now()).unwrap();
    store.set_versions("p", &stored, attachments).unwrap();
    assert!(matches!(store.set_versions("p", &stored, Attachments::default()), Err(StoreError::Conflict)));
    assert_eq!(store.versions("p").unwrap().plugin.versions, stored.plugin.versions);
}

fn swap(store: &Store, wasm: u8) {
    let digest = Digest::of(&[wasm]);
    let (source, admitted_at) = ("s".into(), "t".into());
    let version = Version {
        setup: Default::default(),
        digest: digest.clone(),
        tunables: vec![],
        interface: None,
        source,
        admitted_at,
        allowed_stalls: vec![],
    };
    let attachments = Attachments { wasm: &[&[wasm]], from_folder: Some(&digest), entries: Vec::new() };
    run(store, Command::Swap { version, from: None }, attachments);
}

fn a_row_is_conditional_and_keeps_only_the_bytes_it_names(store: &Store) {
    (0..12).for_each(|wasm| swap(store, wasm));
    for wasm in 12..24 {
        swap(store, wasm);
        run(store, Command::Rollback { from: None, to: None }, Attachments::default());
    }
    let kept: Vec<u8> = (0..24).filter_map(|wasm| store.wasm("p", &Digest::of(&[wasm])).ok()).flatten().collect();
    assert_eq!(kept, (4..12).chain(15..24).collect::<Vec<_>>());
}

fn what_became_of_files_is_kept(store: &Store) {
    swap(store, 1);
    let numbers = [0, 1, 23, 24].map(|wasm| store.folder_admission(&Digest::of(&[wasm])).unwrap());
    assert_eq!(numbers, [Some(1), Some(25), Some(24), None]);

    store.refuse_file("a", "no\0").unwrap();
    assert_eq!(store.refused_files().unwrap()[0].refusal, "no\\0");
    store.forget_refusals(|name| name == "a").unwrap();
    assert_eq!(store.refused_files().unwrap(), []);

    let content = Digest::of(b"content");
    let begin = |server| store.begin_examination(server, &content).unwrap();
    assert_eq!(["a", "a", "b", "a"].map(begin), [0, 1, 0, 2]);
    store.finish_examination(&content).unwrap();
    assert_eq!(begin("a"), 0);
}

fn the_settings_are_those_of_the_servers_since_the_last_start(store: &Store) {
    let [killed, old, new] =
        [1, 2, 3].map(|fuel| ServerSettings { fuel, ..ServerSettings::new(&Limits::default(), [].into(), true) });
    let fuel = || store.server_settings().unwrap().map(|settings| settings.fuel);
    assert_eq!(fuel(), None);
    for settings in [&killed, &old, &new] {
        store.server_started(settings).unwrap();
    }
    store.server_still_runs(&old).unwrap();
    assert_eq!(fuel(), Some(2));
    store.server_stopped(&old, true).unwrap();
    store.server_stopped(&new, true).unwrap();
    assert_eq!(fuel(), Some(3));
    store.server_stopped(&new, false).unwrap();
    assert_eq!(fuel(), None);
}
