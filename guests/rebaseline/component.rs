rebaseline::plugin!(rebaseline::decide);
