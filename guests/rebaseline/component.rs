rollgate_sdk::plugin!(rollgate_sdk::rebaseline, rebaseline::decide, without_panic_messages);
