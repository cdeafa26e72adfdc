- name: an_early_cutover_is_forbidden
  policy: revert-gate
  why: The change was announced for ten minutes from now.
  snapshot: &waiting
    now: 1800000000
    settings: {custom: {not_before: 1800000600}}
    state: waiting_for_cutover
    tasks: [waiting_for_cutover]
    drive: {mode: grouped, claim: fresh, scope: whole_apply}
    engine: waiting_for_cutover
    requests: [{action: cutover}]
  decision: &cut_over
    command: cutover
    next: keep_driving
    verdicts: [{action: cutover, status: pending, took_effect: false, reason: waiting}]
    reason: send_cutover
    message: Asking the engine to cut over.
  expect_guard: not_too_early

- name: a_cutover_on_time_passes
  policy: revert-gate
  snapshot: {<<: *waiting, now: 1800000600}
  decision: *cut_over
  expect_guard: pass
