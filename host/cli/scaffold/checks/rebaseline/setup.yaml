# What `verify` and `swap` try the code on. No live call gets any of it.
# The nodes take these labels in turn.
item_labels:
  - {rack: r1}
  - {rack: r1}
  - {rack: r2}
