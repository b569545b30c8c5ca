package copies

import (
	"cmp"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certmend/certmend/internal/core/cabundle"
	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/keypair"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan"
	"github.com/certmend/certmend/internal/core/workload"
)

// Facts are what is known of one source Secret, its copies and its users.
type Facts struct {
	Now     time.Time
	MaxWait time.Duration
	types.NamespacedName
	// Writer is nil if no Certificate writes the Secret.
	Writer *cmapi.Certificate
	// Hash is that of the current spec.
	Hash string
	// IsCA is true if the Secret is a CA's by its Certificate or by an issuer.
	IsCA bool
	// Head is the Secret's metadata, if it is watched.
	Head *corev1.Secret
	// Copies are those that are provably certmend's, by name.
	Copies []Copy
	// InUse names the copies that a workload has on record or a pod mounts, now or earlier in this term.
	InUse sets.Set[string]
	// CAKeys are the Secrets, certmend's or not, that pass for copies of the source and hold a CA's key.
	CAKeys []*corev1.Secret
	Users  []User
	// UsersUnknown is true while a kind of workload cannot be listed, so that there may be more.
	UsersUnknown bool
	// AllReloaded is true if a Reloader picks Secrets by their labels alone, whatever the users' annotations.
	AllReloaded bool
	Quota       facts.Quota
	// Yielding are the copies that must give way to cert-manager in a quota.
	Yielding sets.Set[string]
	// Failures are those of the copies' writes, by name.
	Failures map[string]plan.Failure
	Memory   Memory
	// Trusts are those of the CA issuers whose member this is. One that has yet to be planned is nil.
	Trusts []*Trust

	// The rest is read only where [Facts.Settled] is false.

	// Secret is nil if it does not exist.
	Secret *corev1.Secret
	// Bundles are those that cainjector fills from it.
	Bundles []cabundle.Bundle
	// Moving is true while the Certificate is about to get another issuer, or waits for one.
	Moving bool
	// Taken holds the names of missing copies that someone else has.
	Taken sets.Set[string]
	// Stores is for a Certificate with truststores.
	Stores keypair.Stores
	// Unreadable says what could not be read, if anything.
	Unreadable string
}

// Memory is what one plan hands to the next. Losing it costs only reads and time.
type Memory struct {
	// The source's resourceVersion changes on edits that leave its data alone. These two fields
	// record the last version whose data was compared, so that it is not read again.
	Version, Digest string
	// Scrubbed is when foreign labels or annotations were last taken off a copy.
	Scrubbed time.Time
	// DiffersSince is since when a copy has lacked the source's content, for whatever reason.
	DiffersSince time.Time
	// LaggingSince is since when that has been so without a hold.
	LaggingSince time.Time
	// Expires is the earliest end of a copy's certificate, also of one that has gone missing.
	Expires time.Time
}

// A Plan brings a source's content to its copies.
type Plan struct {
	plan.Plan
	Health
	// Expires is the earliest end of a copy's certificate.
	Expires time.Time
	Memory  Memory
}

// Decide gives the source's content to its copies, unless it can prove that worse than what they have.
func Decide(f *Facts) Plan {
	d := f.Demand()
	p := Plan{Health: Health{State: InStep}, Memory: f.Memory}
	p.Memory.DiffersSince, p.Memory.LaggingSince = time.Time{}, time.Time{}
	f.removeCAKeys(&p, d)
	switch {
	case f.holdsCA():
		f.abandon(&p, d)
	case f.Settled(d):
	case f.Unreadable != "":
		for _, c := range f.Copies {
			if f.Head != nil && !f.current(c) && c.Hold == (marks.Hold{}) {
				f.lagging(&p, c, nil, plan.Failure{Since: f.Now, Message: f.Unreadable})
			}
		}
	default:
		f.publish(&p, d)
	}
	for _, c := range f.Copies {
		p.Expires = plan.Earlier(p.Expires, c.Expiry())
	}
	if p.Memory.Expires = p.Expires; len(d.Missing) > 0 {
		p.Memory.Expires = plan.Earlier(p.Expires, f.Memory.Expires)
	}
	if p.State != InStep || f.Head == nil || f.UsersUnknown {
		p.RequeueBy(f.Now.Add(min(plan.Recheck, f.MaxWait)))
	}
	return p
}

// Settled reports whether the cache alone shows that there is nothing to publish.
func (f *Facts) Settled(d Demand) bool {
	if f.Head == nil || len(d.Missing) > 0 {
		return false
	}
	// Only its content tells whether a Secret without a Certificate is a CA's, so each leader reads it once.
	if f.Writer == nil && f.Memory.Version == "" {
		return false
	}
	w := f.widening()
	return !slices.ContainsFunc(f.Copies, func(c Copy) bool {
		return !f.current(c) || c.Hash != f.Hash || !w.trusts(c) || !f.tidy(c, f.Head)
	})
}

// current reports whether the cache alone shows that the copy has the source's content.
func (f *Facts) current(c Copy) bool {
	if f.Head == nil || !c.Intact() || c.Hold != (marks.Hold{}) {
		return false
	}
	compared := f.Memory.Version == Version(f.Head) && f.Memory.Digest == c.Origin()
	return compared || c.SourceVersion == Version(f.Head)
}

// subject returns the object that the source's Events go on.
func (f *Facts) subject() workload.Object {
	if f.Writer != nil {
		return f.Writer
	}
	return cmp.Or(f.Secret, f.Head, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: f.Name}})
}

func (f *Facts) settleTime() time.Duration { return min(plan.SettleTime, f.MaxWait) }
