//! Scores by counts, and never corrects the checkpoint for nodes that join or leave.

rebaseline::plugin!(|snapshot| buggy::score_by_counts(snapshot, |checkpoint, _| checkpoint));
