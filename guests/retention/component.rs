rollgate_sdk::plugin!(retention::contract, |snapshot| Ok(retention::decide(&snapshot)));
