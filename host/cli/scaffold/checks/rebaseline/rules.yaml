- name: two_nodes_of_a_rack_are_forbidden
  policy: rebaseline
  why: A rack must keep serving.
  snapshot:
    budget: {count: 2}
    members:
      - {name: a, status: waiting, labels: {rack: r1}}
      - {name: b, status: waiting, labels: {rack: r1}}
  decision: &dispatch_both
    dispatch: [a, b]
    reason: batch_started
    message: A new batch starts.
    state:
      batch: [{name: a, mark: pending}, {name: b, mark: pending}]
      baseline: {members: 2, completed: 0, failed: 0}
      batches: 0
      last_size: 0
      consecutive_failures: 0
      stopped: false
  expect_guard: one_node_per_rack

- name: nodes_of_two_racks_pass
  policy: rebaseline
  snapshot:
    budget: {count: 2}
    members:
      - {name: a, status: waiting, labels: {rack: r1}}
      - {name: b, status: waiting, labels: {rack: r2}}
  decision: *dispatch_both
  expect_guard: pass
