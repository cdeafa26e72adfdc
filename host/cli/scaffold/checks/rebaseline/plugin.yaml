name: a_batch_has_one_node_of_a_rack
policy: rebaseline
why: A rack must keep serving.
ticks:
  - snapshot:
      budget: {count: 3}
      members:
        - {name: a, status: waiting, labels: {rack: r1}}
        - {name: b, status: waiting, labels: {rack: r1}}
        - {name: c, status: waiting, labels: {rack: r2}}
    expect: {dispatch: [a, c]}
  - after_seconds: 300
    snapshot:
      budget: {count: 3}
      members:
        - {name: a, status: complete, labels: {rack: r1}}
        - {name: b, status: waiting, labels: {rack: r1}}
        - {name: c, status: complete, labels: {rack: r2}}
    expect: {dispatch: [b]}
