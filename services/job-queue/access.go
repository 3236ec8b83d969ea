package jobqueue

// AccessConfig says who may call the public API. Without a File, anyone may do anything.
type AccessConfig struct {
	// File lists the users, with their tokens and roles.
	File string
	// OIDCIssuer is the URL of an issuer whose tokens for OIDCAudience are taken too.
	OIDCIssuer, OIDCAudience string
	// SparkIdentity is the user of the File that Spark's listener acts as.
	SparkIdentity string
	// RateLimit is how many calls a second each user may make. Zero is no limit.
	RateLimit int
}

// Enabled reports whether users are authenticated.
func (c AccessConfig) Enabled() bool { return c.File != "" }
