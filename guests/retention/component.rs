retention::plugin!(retention::decide);
