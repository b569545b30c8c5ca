package copies

import (
	"cmp"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/keypair"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan/copies"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
)

// gather reads only the cache, so that an idle source costs nothing, unless a Secret's name does not prove it a copy.
func (r *Reconciler) gather(cached facts.Reader, key types.NamespacedName, before memory) (*copies.Facts, []ownCopy) {
	f := &copies.Facts{
		Now: r.Clock.Now(), MaxWait: r.MaxWait, NamespacedName: key, Head: r.Cache.SourceHead(key.Namespace, key.Name),
		Failures: r.loop.Failures(key), Memory: before.Memory, UsersUnknown: !r.Cache.WorkloadsSynced(),
		AllReloaded: r.allReloaded.Load(),
	}
	own := r.gatherCopies(cached, f, before.own)
	if len(f.Copies) == 0 && r.Cache.Mode(key.Namespace) == "" {
		return f, nil
	}
	f.Writer, f.IsCA = facts.Writer(cached, key.Namespace, key.Name), r.Rules.IsCASecret(cached, key.Namespace, key.Name)
	if f.Writer != nil {
		issuer, _ := marks.IssuerKey(key.Namespace, f.Writer.Spec.IssuerRef)
		f.Hash, f.Trusts = rules.Hash(f.Writer), r.trustsOf(cached, f.Writer, issuer)
	} else {
		f.Hash = rules.HashWithoutCertificate(cached, key.Namespace, key.Name)
	}
	for _, w := range r.Cache.WorkloadsOf(key.Namespace, key.Name) {
		uses := slices.DeleteFunc(r.Mutate(cached, w.Object).Uses, func(use rules.Use) bool {
			return use.Source != key.Name || w.GetDeletionTimestamp() != nil
		})
		f.Users = append(f.Users, copies.User{Workload: w, Uses: uses, Borrowers: r.Cache.Borrowers(w)})
	}
	return f, own
}

// gatherCopies returns what is known of each of the copies that it adds to the facts, in the same order.
func (r *Reconciler) gatherCopies(cached facts.Reader, f *copies.Facts, before []ownCopy) (own []ownCopy) {
	f.InUse = sets.New[string]()
	listed := r.usages.latest.Get(f.Namespace).InUse
	byName := func(a, b *corev1.Secret) int { return cmp.Compare(a.Name, b.Name) }
	for _, secret := range slices.SortedFunc(slices.Values(cached.Copies(f.Namespace, f.Name)), byName) {
		c := ownCopy{uid: secret.UID}
		if i := slices.IndexFunc(before, func(known ownCopy) bool { return known.uid == c.uid }); i >= 0 {
			c = before[i]
		}
		if c.proof == rules.NoProof {
			c.proof = rules.ProofOf(cached, secret)
		} else {
			c.proof = max(c.proof, rules.ProofByName(cached, secret))
		}
		if c.proof == rules.NoProof {
			if keypair.HoldsCA(cached.Secret(f.Namespace, secret.Name)) {
				f.CAKeys = append(f.CAKeys, secret)
			}
			continue
		}
		c.used = c.used || c.proof == rules.Recorded || listed.Has(secret.Name) ||
			len(r.Cache.Pods.Of(f.Namespace, secret.Name)) > 0
		if c.used {
			f.InUse.Insert(secret.Name)
		}
		f.Copies, own = append(f.Copies, copies.Of(secret)), append(own, c)
	}
	return own
}

// gatherCAKeys reads those of certmend's own copies that may hold a CA's key.
func gatherCAKeys(cached facts.Reader, f *copies.Facts, own []ownCopy) {
	sourceIsCA := f.IsCA || keypair.HoldsCA(f.Secret)
	for i, c := range f.Copies {
		if !sourceIsCA && own[i].proof != rules.SameKey {
			continue
		}
		// Whatever an issuer signs with is a CA's key, even if its certificate looks like a server's.
		secret := cached.Secret(f.Namespace, c.Name)
		if keypair.HoldsCA(secret) || f.IsCA && keypair.SharesKey(secret, cached.Secret(f.Namespace, f.Name)) {
			f.CAKeys = append(f.CAKeys, c.Head)
		}
	}
}

func (r *Reconciler) gatherCleanUp(f *copies.Facts, own []ownCopy, before memory) copies.CleanUpFacts {
	more := copies.CleanUpFacts{
		Mounted:     sets.New[string](),
		Unexplained: sets.New[string](),
		Delays:      before.delays,
		Usage:       r.usages.latest.Get(f.Namespace),
	}
	targets := f.Demand().Targets
	for i, c := range f.Copies {
		if len(r.Cache.Pods.Of(f.Namespace, c.Name)) > 0 {
			more.Mounted.Insert(c.Name)
		}
		if targets.Has(c.Name) {
			own[i].proof = max(own[i].proof, rules.Computed)
		}
		if own[i].proof == rules.SameKey && !own[i].used {
			more.Unexplained.Insert(c.Name)
		}
	}
	return more
}

// trustsOf returns what the plans that cover a Certificate under that issuer
// say, with nil for one that is yet to be made.
func (r *Reconciler) trustsOf(
	cached facts.Reader, cert *cmapi.Certificate, issuer types.NamespacedName,
) (trusts []*copies.Trust) {
	keys := r.RotationsOf(cached, issuer, cert.Namespace)
	if len(keys) == 0 && r.Lingers(cached, issuer, cert) {
		return []*copies.Trust{nil} // the issuer is gone, so the roots stay as they are
	}
	for _, key := range keys {
		_, acts := r.Rules.Applies(cached, rules.CARotation, cert.Namespace, cert, cached.Issuer(key.Namespace, key.Name))
		if acts || r.Lingers(cached, key, cert) {
			trusts = append(trusts, r.Results.Trust.Get(key))
		}
	}
	return trusts
}

// gatherYielding also returns when the quota may call for another pass.
func (r *Reconciler) gatherYielding(cached facts.Reader, f *copies.Facts) (changes time.Time) {
	f.Quota = facts.QuotaOf(cached, f.Namespace)
	if shortfall, changes := f.Quota.Shortfall(f.Now); shortfall == 0 {
		return changes
	}
	var unused, used []string
	for _, secret := range r.Cache.CopiesIn(f.Namespace) {
		namesIt := func(w workload.Workload) bool { return workload.Names(&w.Template.Spec, secret.Name) }
		switch {
		case !rules.OwnCopy(cached, secret):
		case slices.ContainsFunc(r.Cache.WorkloadsOf(f.Namespace, copies.Of(secret).Source), namesIt):
			used = append(used, secret.Name)
		default:
			unused = append(unused, secret.Name)
		}
	}
	f.Yielding, changes = copies.Yielding(f.Now, f.Quota, unused, used)
	return changes
}
