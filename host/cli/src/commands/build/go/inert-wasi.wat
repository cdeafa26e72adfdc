;; All of WASI preview 1 that Go imports, answered inside the plugin, and the same in every run.
;; There are no files, no time and no entropy. What the program prints becomes its debug lines.
;;
;; Its state is in the first page of memory, which Go leaves unused, so that it is saved with the program's:
;;   1024  the clock, in nanoseconds
;;   1032  the length of the line being printed
;;   1040  that line, up to 1100 bytes. The host shows 1024 of them
(module
  (import "env" "memory" (memory 0))
  (import "rollgate:debug/output@1.0.0" "print" (func $print (param i32 i32)))
  (import "rollgate:debug/output@1.0.0" "panicked" (func $panicked (param i32 i32)))

  (func (export "args_sizes_get") (param $count i32) (param $bytes i32) (result i32)
    (i32.store (local.get $count) (i32.const 0))
    (i32.store (local.get $bytes) (i32.const 0))
    (i32.const 0))
  (func (export "args_get") (param i32 i32) (result i32) (i32.const 0))

  ;; The environment is GOGC=off: an instance ends before collecting its garbage would pay.
  (func (export "environ_sizes_get") (param $count i32) (param $bytes i32) (result i32)
    (i32.store (local.get $count) (i32.const 1))
    (i32.store (local.get $bytes) (i32.const 9))
    (i32.const 0))
  (func (export "environ_get") (param $pointers i32) (param $text i32) (result i32)
    (i32.store (local.get $pointers) (local.get $text))
    (i64.store (local.get $text) (i64.const 0x66666f3d43474f47))
    (i32.store8 offset=8 (local.get $text) (i32.const 0))
    (i32.const 0))

  (func (export "random_get") (param $bytes i32) (param $length i32) (result i32)
    (memory.fill (local.get $bytes) (i32.const 0x5a) (local.get $length))
    (i32.const 0))

  ;; The runtime needs a clock that moves. This one starts in 1970, and gains a microsecond at each reading.
  (func $advance (param $nanoseconds i64)
    (i64.store (i32.const 1024) (i64.add (i64.load (i32.const 1024)) (local.get $nanoseconds))))
  (func (export "clock_time_get") (param i32 i64) (param $time i32) (result i32)
    (call $advance (i64.const 1000))
    (i64.store (local.get $time) (i64.load (i32.const 1024)))
    (i32.const 0))
  ;; A sleep is over at once. Go puts its timeout in the first subscription.
  (func (export "poll_oneoff") (param $subscriptions i32) (param i32 i32) (param $events i32) (result i32)
    (call $advance (i64.load offset=24 (local.get $subscriptions)))
    (i32.store (local.get $events) (i32.const 0))
    (i32.const 0))
  (func (export "sched_yield") (result i32) (i32.const 0))

  (func (export "proc_exit") (param i32)
    (call $flush)
    (unreachable))

  (func (export "fd_write") (param i32) (param $buffer i32) (param i32) (param $written i32) (result i32)
    (local $next i32) (local $end i32)
    ;; Go passes one buffer at a time.
    (local.set $next (i32.load (local.get $buffer)))
    (local.set $end (i32.add (local.get $next) (i32.load offset=4 (local.get $buffer))))
    (i32.store (local.get $written) (i32.load offset=4 (local.get $buffer)))
    (loop $bytes
      (if (i32.lt_u (local.get $next) (local.get $end))
        (then
          (call $put (i32.load8_u (local.get $next)))
          (local.set $next (i32.add (local.get $next) (i32.const 1)))
          (br $bytes))))
    (i32.const 0))
  (func (export "fd_sync") (param i32) (result i32)
    (call $flush)
    (i32.const 0))

  (func $put (param $byte i32)
    (local $length i32)
    (if (i32.eq (local.get $byte) (i32.const 0x0a))
      (then (call $flush) (return)))
    ;; The host would show the tabs of a stack trace as \t.
    (if (i32.eq (local.get $byte) (i32.const 0x09))
      (then (local.set $byte (i32.const 0x20))))
    (local.set $length (i32.load (i32.const 1032)))
    (if (i32.lt_u (local.get $length) (i32.const 1100))
      (then
        (i32.store8 offset=1040 (local.get $length) (local.get $byte))
        (i32.store (i32.const 1032) (i32.add (local.get $length) (i32.const 1))))))

  (func $flush
    (local $length i32)
    (local.set $length (i32.load (i32.const 1032)))
    (if (i32.eqz (local.get $length)) (then (return)))
    ;; A line that was cut loses its last character, which may be only a part of one.
    (if (i32.eq (local.get $length) (i32.const 1100))
      (then
        (loop $back
          (local.set $length (i32.sub (local.get $length) (i32.const 1)))
          (br_if $back (i32.and
            (i32.gt_u (local.get $length) (i32.const 1096))
            (i32.eq (i32.and (i32.load8_u offset=1040 (local.get $length)) (i32.const 0xc0)) (i32.const 0x80)))))))
    (call $print (i32.const 1040) (local.get $length))
    ;; The SDK cannot recover from a deadlock or from a panic in another goroutine. The runtime's report of one
    ;; starts with "fatal er" or with "panic: ".
    (if (i32.or
          (i64.eq (i64.load (i32.const 1040)) (i64.const 0x7265206c61746166))
          (i64.eq (i64.shl (i64.load (i32.const 1040)) (i64.const 8)) (i64.const 0x203a63696e617000)))
      (then (call $panicked (i32.const 1040) (local.get $length))))
    (i64.store (i32.const 1040) (i64.const 0))
    (i32.store (i32.const 1032) (i32.const 0)))

  ;; The rest answer 8, "bad file descriptor", grouped by their signatures.
  (func (export "fd_close") (param i32) (result i32) (i32.const 8))
  (func (export "fd_fdstat_get") (export "fd_fdstat_set_flags") (export "fd_filestat_get") (export "fd_prestat_get")
    (export "sock_shutdown") (param i32 i32) (result i32) (i32.const 8))
  (func (export "fd_filestat_set_size") (param i32 i64) (result i32) (i32.const 8))
  (func (export "fd_fdstat_set_rights") (param i32 i64 i64) (result i32) (i32.const 8))
  (func (export "fd_prestat_dir_name") (export "path_create_directory") (export "path_remove_directory")
    (export "path_unlink_file") (export "sock_accept") (param i32 i32 i32) (result i32) (i32.const 8))
  (func (export "fd_read") (param i32 i32 i32 i32) (result i32) (i32.const 8))
  (func (export "fd_seek") (param i32 i64 i32 i32) (result i32) (i32.const 8))
  (func (export "fd_pread") (export "fd_pwrite") (export "fd_readdir")
    (param i32 i32 i32 i64 i32) (result i32) (i32.const 8))
  (func (export "path_filestat_get") (export "path_symlink") (param i32 i32 i32 i32 i32) (result i32) (i32.const 8))
  (func (export "path_readlink") (export "path_rename") (param i32 i32 i32 i32 i32 i32) (result i32) (i32.const 8))
  (func (export "path_link") (param i32 i32 i32 i32 i32 i32 i32) (result i32) (i32.const 8))
  (func (export "path_filestat_set_times") (param i32 i32 i32 i32 i64 i64 i32) (result i32) (i32.const 8))
  (func (export "path_open") (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32) (i32.const 8)))
