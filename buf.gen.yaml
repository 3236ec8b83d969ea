version: v2
clean: true
inputs:
  - directory: proto
plugins:
  - local: .bin/protoc-gen-go
    out: gen
    opt: paths=source_relative
  - local: .bin/protoc-gen-go-grpc
    out: gen
    opt: paths=source_relative
  - local: .bin/protoc-gen-grpc-gateway
    out: gen
    opt: paths=source_relative
  - local: .bin/protoc-gen-openapiv2
    out: gen/openapi
    strategy: all
    opt: [allow_merge=true, merge_file_name=tender, openapi_configuration=proto/openapi.yaml]
    types: [tender.v1]
