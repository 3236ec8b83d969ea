version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD, COMMENT_ENUM, COMMENT_MESSAGE, COMMENT_RPC, COMMENT_SERVICE]
    breaking:
      use: [FILE]
      # Only services of one release exchange these, and each launcher replaces the stored view.
      ignore: [proto/tender/control/v1/view.proto, proto/tender/control/v1/scheduling_service.proto]
  # Third-party imports, written by `make`.
  - path: .deps
    lint:
      ignore: [.deps]
