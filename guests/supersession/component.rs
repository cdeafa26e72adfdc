supersession::plugin!(supersession::decide);
