//! Scores by counts and resets the checkpoint in every call, which forgets early finishers.

rebaseline::plugin!(|snapshot| buggy::score_by_counts(snapshot, |_, fleet| buggy::settled(fleet)));
