//! Goes on creating a pending candidate that is superseded.

use supersession::contract::Phase;

supersession::plugin!(|snapshot| buggy::never_superseded_in(Phase::Pending, snapshot));
