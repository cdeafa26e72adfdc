//! Waits for a creating candidate to be ready before asking whether it is still wanted.

use supersession::contract::Phase;

supersession::plugin!(|snapshot| buggy::never_superseded_in(Phase::Creating, snapshot));
