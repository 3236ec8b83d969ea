package launcher

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
	"github.com/tender-scheduler/tender/internal/platform/duration"
)

// Policy is the settings of scheduling, with their flags.
type Policy match.Policy

// DefaultPolicy is what the flags default to.
var DefaultPolicy = Policy(match.DefaultPolicy)

// AddFlags defines a flag for each setting, with its present value as the default.
func (p *Policy) AddFlags(flags *pflag.FlagSet) {
	duration.FlagVar(flags, &p.GatherAfter, "gather-after", p.GatherAfter, "how long a job is first in line before room is gathered for it")
	flags.Float64Var(&p.GatherIdle, "gather-idle", p.GatherIdle, "the `share` of the cluster that may stand idle on average, to keep one queue's jobs in order")
	duration.FlagVar(flags, &p.HalfLife, "half-life", p.HalfLife, "the time after which past use counts half towards a share; 0 counts none")
	duration.FlagVar(flags, &p.HoldOffers, "hold-offers", p.HoldOffers, "how long gathered offers are kept from other frameworks at a stretch")
	duration.FlagVar(flags, &p.MaintenanceHorizon, "maintenance-horizon", p.MaintenanceHorizon, "how near an agent's maintenance must be to keep tasks off it")
	duration.FlagVar(flags, &p.RestFor, "rest-for", p.RestFor, "the first rest of an agent that keeps failing tasks; 0 is none")
	flags.Float64Var(&p.RestShare, "rest-share", p.RestShare, "the largest `share` of the agents that may rest at once, from 0 to 1")
}

// Check names the flags whose settings make no sense.
func (p *Policy) Check() error {
	const year = 365 * 24 * time.Hour
	var errs []error
	for _, setting := range []struct {
		flag  string
		value time.Duration
	}{{"gather-after", p.GatherAfter}, {"half-life", p.HalfLife}, {"hold-offers", p.HoldOffers}, {"maintenance-horizon", p.MaintenanceHorizon}, {"rest-for", p.RestFor}} {
		if setting.value < 0 || setting.value > year {
			errs = append(errs, errors.New("--"+setting.flag+" must be from 0 to 8760h"))
		}
	}
	if !(0 <= p.GatherIdle && p.GatherIdle <= 1) {
		errs = append(errs, errors.New("--gather-idle must be from 0 to 1"))
	}
	if !(0 <= p.RestShare && p.RestShare <= 1) {
		errs = append(errs, errors.New("--rest-share must be from 0 to 1"))
	}
	return errors.Join(errs...)
}
