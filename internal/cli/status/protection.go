package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certmend/certmend/internal/cli/report"
	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/keypair"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/plan"
	"github.com/certmend/certmend/internal/core/plan/copies"
	"github.com/certmend/certmend/internal/core/protection"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
)

// describe compares what the workload and its pods name with what the webhook would have it name.
func (f *contents) describe(w workload.Workload, use rules.Use, pods []*workload.Pod) Workload {
	d := Workload{
		Kind: w.Kind, Name: w.GetName(), Secret: use.Name, Reason: Remark{Brief: use.Reason()},
		Target: use.Target, Rolling: w.Rolling(), Paused: w.Paused(),
	}
	named := workload.Names(&w.Template.Spec, use.Name)
	if !named {
		for _, ref := range workload.Refs(&w.Template.Spec) {
			if *ref.Name == use.Source || marks.IsCopyName(*ref.Name, use.Source) {
				d.Secret = *ref.Name
			}
		}
		d.Reason.Brief = cmp.Or(d.Reason.Brief,
			"it switches to "+use.Name+" as soon as the controller has room for its rollout")
	}
	if f.absent != "" {
		d.Reason, d.Target = Remark{Brief: f.absent}, ""
	}
	source := f.source(types.NamespacedName{Namespace: w.GetNamespace(), Name: use.Source}, w.GetAnnotations())
	onOriginal := workload.Names(&w.Template.Spec, use.Source)
	d.NeedsOrder = onOriginal && !f.switchesFreely(w, source)
	if use.State == rules.NextRollout && !onOriginal {
		d.Target = "" // it is adopted already, and nothing brings that rollout forward
	}
	trouble, copyBehind := f.observe(&d, types.NamespacedName{Namespace: w.GetNamespace(), Name: use.Source}, pods)
	doubt := f.verify(&d, source, pods)
	state := protection.Of(protection.Facts{
		Workload: w, Use: use, Pods: pods, CopyBehind: copyBehind, PodsUnseen: d.PodsUnseen, Source: source,
	})
	if f.absent != "" {
		state = protection.NotSwitched
	}
	d.Switched, d.Complete, d.Protected = state > protection.NotSwitched, state > protection.OldPods, state == protection.Protected
	if state == protection.OldPods {
		d.Reason, d.Stuck = leftBehind(w, use.Source, pods)
	} else if d.Switched {
		d.Reason = Remark{}
	}
	if state == protection.Unverified {
		d.Reason = doubt
	}
	d.Reason = trouble.before(d.Reason)
	if f.secretsUnseen() {
		f.withdrawGuesses(&d, w, use, pods)
	}
	return d
}

// switchesFreely reports whether the workload's rollout costs nothing, and no annotation holds it back.
func (f *contents) switchesFreely(w workload.Workload, source protection.Source) bool {
	policy := rules.WrittenPolicy(f, rules.TemplateSubject(w, source.Certificate))
	return policy.Unrestricted() && w.RollsAll() && w.NewPodsFirst() && len(f.Borrowers(w)) == 0
}

// leftBehind says why pods lack the copy that their template names, and whether that takes a person to change.
func leftBehind(w workload.Workload, source string, pods []*workload.Pod) (reason Remark, stuck bool) {
	n := 0
	for _, pod := range pods {
		if pod.Secret(source).Name != "" {
			n++
		}
	}
	brief := fmt.Sprintf("the original is still in %s", report.Count(n, "pod"))
	if n == 0 { // as for a user who may not list pods
		brief = "some pods are from an earlier template"
	}
	switch {
	case w.Paused() && w.MakesOldPods():
		return Remark{brief, "resume the rollout"}, true
	case w.Paused():
		return Remark{brief, "under OnDelete they stay until you delete them"}, true
	case w.MakesOldPods():
		return Remark{brief, "those below the partition stay until you lower it"}, true
	default:
		return Remark{brief, "the rollout replaces them"}, false
	}
}

// observe notes what the pods have and serve, and returns what is wrong with that.
func (f *contents) observe(
	d *Workload, source types.NamespacedName, pods []*workload.Pod,
) (trouble Remark, copyBehind bool) {
	names := []string{d.Secret}
	if len(pods) > 0 {
		names = nil
	}
	for _, pod := range pods {
		for _, secret := range pod.Secrets {
			if f.sourceOf(source.Namespace, secret.Name) == source.Name {
				names = appendNew(names, secret.Name)
			}
		}
		switch found, expires := pod.ServedBy(source.Name); found {
		case marks.Stale:
			d.StalePods++
			d.EarlierExpires = plan.Earlier(d.EarlierExpires, expires.UTC())
		case marks.Unreachable:
			d.UnreachablePods++
		case marks.Fresh:
		}
	}
	d.ServesEarlier = d.StalePods > 0

	original := f.Secret(source.Namespace, source.Name)
	for _, name := range names {
		file := f.Secret(source.Namespace, name)
		if file == nil || file == original || file.Labels[marks.SecretRole] == marks.RoleTrust || copies.Follows(file, original) {
			continue
		}
		if info, _ := marks.ReadCopy(file); info.Hold.State == "" && original != nil {
			trouble.Brief, copyBehind = "its copy is behind the original", true
		}
		if original == nil || !slices.Equal(file.Data[corev1.TLSCertKey], original.Data[corev1.TLSCertKey]) {
			d.ServesEarlier, d.EarlierExpires = true, plan.Earlier(d.EarlierExpires, chainEnd(file))
		}
	}
	if d.StalePods > 0 {
		trouble = stalePods(d.StalePods)
	}
	return trouble, copyBehind
}

func stalePods(n int) Remark {
	return Remark{Brief: "an earlier certificate is still served by " + report.Count(n, "stale pod")}
}

// source returns what tells whether pods have the Secret's certificate, given their workload's annotations.
func (f *contents) source(secret types.NamespacedName, ofWorkload map[string]string) protection.Source {
	cert := facts.Writer(f, secret.Namespace, secret.Name)
	return protection.Source{
		Now: f.now, Name: secret.Name, Certificate: cert,
		Head: func(name string) *corev1.Secret { return f.Secret(secret.Namespace, name) },
		Reload: func(pod *workload.Pod) rules.Reload {
			subject := rules.RestartSubject{Namespace: secret.Namespace, Workload: ofWorkload, Pod: pod.Head().Annotations}
			if cert != nil {
				subject.Certificate = cert.Annotations
			}
			return f.settings.RestartPolicy(f, subject).Reload
		},
	}
}

// verify notes the pods of which nothing shows whether they have the certificate, and returns a clause about them.
func (f *contents) verify(d *Workload, source protection.Source, pods []*workload.Pod) (doubt Remark) {
	if d.PodsUnseen = f.Unread["Pod"] != nil; d.PodsUnseen {
		return Remark{Brief: "its pods could not be read"}
	}
	for _, pod := range pods {
		if unverified, expires := source.Unverified(pod); unverified {
			d.UnverifiedPods++
			d.UnverifiedExpires = plan.Earlier(d.UnverifiedExpires, expires.UTC())
		}
	}
	return Remark{
		Brief:  "nothing shows that the renewal has reached " + report.Count(d.UnverifiedPods, "pod"),
		Detail: "if the program reloads, say so with " + marks.Reloads,
	}
}

func chainEnd(secret *corev1.Secret) time.Time {
	if first := keypair.FirstToExpire(secret.Data); first != nil {
		return first.NotAfter.UTC()
	}
	return time.Time{}
}
