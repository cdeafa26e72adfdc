rollgate_sdk::plugin!(rollgate_sdk::revert_gate, revert_gate::decide, without_panic_messages);
