// Package tender holds the description of Tender's API. Package client calls that API.
package tender

import _ "embed"

// OpenAPI is the generated OpenAPI document of the REST API, as JSON.
//
//go:embed gen/openapi/tender.swagger.json
var OpenAPI string
