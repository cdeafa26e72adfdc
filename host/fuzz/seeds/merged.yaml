- &a
  members: [{name: a, status: waiting}]
  frozen: no
- <<: *a
  budget: 2
---
settings:
  custom:
    a: |
      text
    "b": !!str 1
