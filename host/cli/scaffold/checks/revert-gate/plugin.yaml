name: a_cutover_waits_for_its_time
policy: revert-gate
why: The change was announced for ten minutes from now.
ticks:
  - snapshot:
      now: 1800000000
      settings: {custom: {not_before: 1800000600}}
      state: waiting_for_cutover
      tasks: [waiting_for_cutover]
      drive: {mode: grouped, claim: fresh, scope: whole_apply}
      engine: waiting_for_cutover
      requests: [{action: cutover}]
    expect: {command: null, reason: too_early, recheck_after_seconds: 600}
  - after_seconds: 600
    expect: {command: cutover}
