revert_gate::plugin!(revert_gate::decide);
