rollgate_sdk::plugin!(rollgate_sdk::supersession, supersession::decide, without_panic_messages);
