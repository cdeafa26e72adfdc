- name: an_early_candidate_is_forbidden
  policy: supersession
  why: The release was announced for ten minutes from now.
  snapshot: &pool
    now: 1800000000
    settings: {custom: {not_before: 1800000600}}
    desired: {release: "1.5", digest: new}
    frozen: false
    capacity: 1
    term: 1
    fence: 1
    instances: []
  decision: &create
    may_create: true
    end_term: false
    verdicts: []
    reason: settled
    message: The pool has no candidate.
  expect_guard: not_too_early

- name: a_candidate_on_time_passes
  policy: supersession
  snapshot: {<<: *pool, now: 1800000600}
  decision: *create
  expect_guard: pass
