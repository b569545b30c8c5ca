package rules

import (
	"strings"

	"github.com/certmend/certmend/internal/core/marks"
)

// A Use is one Secret of one workload.
type Use struct {
	// Source is the Secret's name as the user wrote it.
	Source string
	// Name is what the patched workload names: Source or a copy.
	Name string
	// Target is the copy that it should come to name. It is empty if no copy is to
	// be published for this workload.
	Target string
	State  State
	// Detail is what some states name, such as an owner.
	Detail string
}

// A State is where a workload stands with one Secret.
type State string

// The states of a workload that has a target.
const (
	Current     State = "Current"
	PodsWait    State = "PodsWait"
	AwaitsCopy  State = "AwaitsCopy"
	GaveUp      State = "GaveUp"
	NameTaken   State = "NameTaken"
	Scaling     State = "Scaling"
	BeforeOptIn State = "BeforeOptIn"
	RestartDue  State = "RestartDue"
	AdoptionDue State = "AdoptionDue"
	NextRollout State = "NextRollout"
	FellBack    State = "FellBack"
	NoRoom      State = "NoRoom"
)

// The states of a workload that is on its original, or on its way there.
const (
	Unconcerned     State = ""
	NotOptedIn      State = "NotOptedIn"
	NotEnforced     State = "NotEnforced"
	Skipped         State = "Skipped"
	Owned           State = "Owned"
	IsCA            State = "IsCA"
	ShortWindow     State = "ShortWindow"
	NoCertificate   State = "NoCertificate"
	Returned        State = "Returned"
	OriginalMissing State = "OriginalMissing"
	InRotation      State = "InRotation"
	Leaving         State = "Leaving"
	// InCircle is a workload without which certmend's own pods cannot be created.
	InCircle State = "InCircle"
	// InCircleSinceUpgrade is one that keeps its copy until its next rollout, since an upgrade restarts nothing.
	InCircleSinceUpgrade State = "InCircleSinceUpgrade"
)

const labelAdvice = "label it " + marks.Mode + "=" + marks.Enforce

// reasons has a text for each state but the two that need none. A Use's Detail takes the place of {}.
var reasons = map[State]string{
	PodsWait:        "its new pods wait for the copy",
	AwaitsCopy:      "it switches when the copy is published",
	GaveUp:          "the copy was not published in time; it switches at its next rollout",
	NameTaken:       "Secret {} is someone else's",
	Scaling:         "scaling never causes a rollout; the controller switches it afterwards",
	BeforeOptIn:     "it is from before the opt-in, and is adopted at its next rollout or change of hash",
	NextRollout:     "it takes the new name at its next rollout, since a restart is not needed for that",
	Leaving:         "it goes back to the original by a gentle restart, or else at its next rollout: {}",
	RestartDue:      "its restart for the renewal comes {}",
	AdoptionDue:     "it switches when its turn comes, since its rollout removes pods first",
	FellBack:        "it is on the original until its next rollout, because {}",
	NoRoom:          "the Secret quota has too few places free for a copy; it switches when there is room",
	NotOptedIn:      "the namespace has not opted in; " + labelAdvice,
	NotEnforced:     "the namespace is not enforced; " + labelAdvice,
	Skipped:         "the rule {} is skipped or switched off",
	Owned:           "{} controls the workload",
	IsCA:            "the Certificate is a CA",
	ShortWindow:     "the certificate is renewed only {} before it expires, which is too short to wait for certmend",
	NoCertificate:   "no Certificate writes the Secret; it goes back to the original at its next rollout",
	Returned:        "no Certificate writes the Secret",
	InRotation:      "it goes back to the original once its CA's rotation is over, since that has only one of the roots",
	OriginalMissing: "the original Secret is missing",
	InCircle:        "it serves {}, which must admit certmend's own pods",

	InCircleSinceUpgrade: "it serves {}, which must admit certmend's own pods; it leaves its copy at its next rollout",
}

// Settled reports whether the workload is on a copy, and certmend has no change of that name to make.
func (u Use) Settled() bool {
	return u.State == Current || u.State == NextRollout && u.Name != u.Source
}

// Reason says why Name is not Target, and when that will change.
func (u Use) Reason() string { return standing{u.State, u.Detail}.reason() }

// A standing is a state with its detail.
type standing struct {
	state  State
	detail string
}

func (s standing) reason() string { return strings.Replace(reasons[s.state], "{}", s.detail, 1) }
