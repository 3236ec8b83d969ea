version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD, COMMENT_ENUM, COMMENT_MESSAGE, COMMENT_RPC, COMMENT_SERVICE]
    breaking:
      use: [FILE]
  # Third-party imports, written by `make`.
  - path: .deps
    lint:
      ignore: [.deps]
