version: "2"
sql:
  - engine: postgresql
    schema: migrations
    queries: queries
    gen:
      go:
        package: db
        out: db
        sql_package: pgx/v5
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 3
        overrides:
          # NULL is the zero time, as it is in the state machine.
          - {db_type: timestamptz, go_type: github.com/jackc/pgx/v5/pgtype/zeronull.Timestamptz}
          - {db_type: timestamptz, nullable: true, go_type: github.com/jackc/pgx/v5/pgtype/zeronull.Timestamptz}
          - {db_type: pg_catalog.interval, go_type: time.Duration}
