package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/keypair"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/ownership"
	"github.com/certmend/certmend/internal/core/workload"
)

// The safety net has one rule: a new pod never waits for, or starts on, a copy that certmend
// is not keeping. Such a pod gets the original, and its workload's template stays as it is.

// A leader has this long after a source's last write, before its copy counts as behind.
const (
	// timeToPublish is for content under the same roots. Writes are dated in whole seconds.
	timeToPublish = 2 * time.Second
	// timeToHold is for content under other roots, which may have to be held. A hold is noted on the copy after five seconds.
	timeToHold = 10 * time.Second
)

// A podReview judges the copies and trust Secrets that a new pod names.
type podReview struct {
	*review
	Circumstances
	pod *corev1.Pod
}

// A standIn is a name that provably stands for another Secret.
type standIn struct {
	name, source string
	// users are the workloads that have it on record.
	users []workload.Workload
}

func (v *review) mutatePod(pod *corev1.Pod, circumstances Circumstances) Result {
	n := &podReview{review: v, Circumstances: circumstances, pod: pod}
	var p patch
	mounts := map[string]string{}
	for _, ref := range workload.Refs(&pod.Spec) {
		name := *ref.Name
		if _, judged := mounts[name]; !judged {
			mounts[name] = n.choose(name)
		}
		p.field(strings.TrimPrefix(ref.Pointer(), "/spec/template"), name, mounts[name])
	}
	if v.cluster.Err() != nil {
		return Result{}
	}
	return Result{Findings: v.sortedFindings(), Patch: p, Changed: len(p) > 0}
}

// choose returns the Secret that the pod gets for a name.
func (n *podReview) choose(name string) string {
	if !marks.LooksHashed(name) && !marks.LooksLikeTrust(name) {
		return name
	}
	secret := n.cluster.SecretHead(n.namespace(), name)
	if n.inStep(secret) {
		return name
	}
	s, proven := n.standIn(name, secret)
	if !proven {
		return name
	}
	cause := n.whyNotKept(s, secret)
	if cause == "" {
		return name
	}
	n.add(Finding{
		Rule: SecretHash, Severity: Fix,
		Message: fmt.Sprintf("This pod gets Secret %q in place of %q, because %s.", s.source, name, cause),
	})
	return s.source
}

// inStep reports whether metadata alone shows the Secret, which may be nil, to be a copy with its source's content.
func (n *podReview) inStep(secret *corev1.Secret) bool {
	if secret == nil || ptr.Deref(secret.Immutable, false) {
		return false
	}
	c, isCopy := marks.ReadCopy(secret)
	if !isCopy || c.Trust != "" || c.Digest != keypair.DigestOf(secret) {
		return false
	}
	source := n.cluster.SecretHead(n.namespace(), c.Source)
	return source != nil && c.SourceVersion == marks.VersionOf(source)
}

// standIn looks for proof that the name is one of certmend's: a workload's record, or the hash of a Certificate.
func (n *podReview) standIn(name string, secret *corev1.Secret) (standIn, bool) {
	s := standIn{name: name}
	s.source, s.users = recordsOf(n.cluster, n.namespace(), name)
	if marks.LooksLikeTrust(name) {
		// Its original has a CA's key, which the pod must not get.
		return s, s.source != "" && workload.TakesOnlyCA(&n.pod.Spec, name)
	}
	if s.source != "" {
		return s, true
	}
	if secret != nil {
		c, _ := marks.ReadCopy(secret)
		s.source = c.Source
		return s, OwnCopy(n.cluster, secret)
	}
	s.source, _ = marks.Unhashed(name)
	return s, n.isCurrentCopy(name, s.source)
}

// recordsOf returns the Secret for which workloads have the name on record, and those workloads.
func recordsOf(cluster facts.Reader, namespace, name string) (source string, users []workload.Workload) {
	for _, obj := range cluster.Workloads(namespace) {
		w, _ := workload.Of(obj)
		annotations := w.GetAnnotations()
		mentioned := strings.Contains(annotations[marks.Secrets], name) || strings.Contains(annotations[marks.FormerCopies], name)
		// As for any copy, a record counts in a namespace that has not opted in only beside certmend's label.
		if !mentioned || cluster.Mode(namespace) == "" && !w.Managed() {
			continue
		}
		records, _ := marks.ReadRecords(annotations) // what is unreadable proves nothing
		for recorded := range sets.KeySet(records).Insert(w.Sources()...) {
			if w.Recorded(name, recorded) {
				source, users = max(source, recorded), append(users, w)
			}
		}
	}
	return source, users
}

// whyNotKept completes "because". It returns "" if the pod is to have the Secret, which may be nil, or to wait for it.
func (n *podReview) whyNotKept(s standIn, secret *corev1.Secret) string {
	if secret == nil {
		return n.whyNotComing(s)
	}
	original := n.cluster.Secret(n.namespace(), s.source)
	c, isCopy := marks.ReadCopy(secret)
	_, isTrust := marks.ReadRotation(secret)
	switch {
	case original == nil:
		return "" // there is nothing better
	case isTrust:
		return n.whyTrustLags(s, secret, original)
	case !isCopy:
		return "that Secret is not certmend's"
	case c.Digest != keypair.DigestOf(secret):
		return "that copy was edited"
	case ptr.Deref(secret.Immutable, false):
		return "that copy is immutable"
	case c.Trust != "" && s.unusable() != "":
		return s.unusable()
	case cmp.Or(c.SourceDigest, c.Digest) == keypair.Digest(original.Data), n.differsOnPurpose(s, secret, original):
		return ""
	}
	return "that copy is behind"
}

// whyNotComing is for a Secret that does not exist. A pod waits only for the copy that is to be published next.
func (n *podReview) whyNotComing(s standIn) string {
	switch cause := s.unusable(); {
	case cause != "":
		return cause
	case n.Leaderless:
		return "that copy is missing, and no replica of certmend leads"
	case marks.LooksLikeTrust(s.name), !n.awaited(s):
		return "that Secret is gone"
	case !facts.QuotaOf(n.cluster, n.namespace()).Allows(1):
		return "the Secret quota has no room for that copy"
	}
	return ""
}

// awaited reports whether a workload calls for the copy, so that it is published once its content is issued.
func (n *podReview) awaited(s standIn) bool {
	// A new workload's first pod can arrive before the cache has that workload.
	kind := workload.OwnerOf(n.pod).Kind
	ofWorkload := kind == "ReplicaSet" || slices.ContainsFunc(workload.Kinds(), func(k workload.Kind) bool { return k.Kind == kind })
	if len(s.users) == 0 {
		return ofWorkload && n.stance(SecretHash) != off
	}
	return slices.ContainsFunc(s.users, func(w workload.Workload) bool {
		uses := n.settings.Mutate(n.cluster, Request{Object: w.Object, Old: w.Object}).Uses
		return slices.ContainsFunc(uses, func(u Use) bool { return u.Target == s.name })
	})
}

// unusable returns the cause for which the controller has given the name up, if it has.
func (s standIn) unusable() string {
	for _, w := range s.users {
		if decision := marks.ReadOrder(w.GetAnnotations()).Secrets[s.source]; decision.Unusable == s.name {
			return decision.Cause
		}
	}
	return ""
}

// differsOnPurpose reports whether a copy that lacks its source's content is the better one of the two,
// or may still turn out to be.
func (n *podReview) differsOnPurpose(s standIn, secret, original *corev1.Secret) bool {
	c, _ := marks.ReadCopy(secret)
	if end, _ := time.Parse(time.RFC3339, c.Expires); !n.Now.Before(end) {
		return false
	}
	next, err := keypair.Parse(original.Data)
	switch {
	case err != nil || next.Temporary() || n.Now.After(next.Leaf().NotAfter):
		return true
	case c.HeldOrWidened():
		return s.unusable() == "" // the controller gives such a copy up only near its end
	}
	return !n.Leaderless && n.Now.Before(BehindFrom(secret, original))
}

// BehindFrom returns from when on new pods get the original in place of a copy that lacks its content.
func BehindFrom(published, original *corev1.Secret) time.Time {
	if roots := keypair.RootIDs(original); len(roots) > 0 && slices.Equal(roots, keypair.RootIDs(published)) {
		return ownership.LastWrite(original).Add(timeToPublish)
	}
	return ownership.LastWrite(original).Add(timeToHold)
}

// whyTrustLags takes the controller's word, since a trust Secret leaves some roots out on purpose.
func (n *podReview) whyTrustLags(s standIn, trust, original *corev1.Secret) string {
	record, _ := marks.ReadRotation(trust)
	missing := sets.New(keypair.RootIDs(original)...).Delete(keypair.RootIDs(trust)...).UnsortedList()
	distrusted := func(root string) bool { return keypair.SameKey(record.Distrusted, root) }
	switch {
	case len(missing) == 0, slices.ContainsFunc(keypair.RootIDs(original), distrusted):
		return ""
	case n.Leaderless:
		return "that Secret lacks a root, and no replica of certmend leads"
	}
	return s.unusable()
}
