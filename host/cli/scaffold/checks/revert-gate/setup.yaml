# What `verify` and `swap` try the code on. No live call gets any of it.
custom:
  - {not_before: 1800000600} # 2027-01-15T08:10:00Z
instants:
  - 2027-01-15T08:00:00Z # too early
  - 2027-01-15T08:10:00Z
