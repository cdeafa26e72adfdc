name: a_candidate_waits_for_its_time
policy: supersession
why: The release was announced for ten minutes from now.
ticks:
  - snapshot:
      now: 1800000000
      settings: {custom: {not_before: 1800000600}}
      desired: {release: "1.5", digest: new}
      frozen: false
      capacity: 1
      term: 1
      fence: 1
      instances: []
    expect: {may_create: false, reason: too_early, recheck_after_seconds: 600}
  - after_seconds: 600
    expect: {may_create: true}
