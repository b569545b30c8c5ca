package rules_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/rules"
	"github.com/certmend/certmend/internal/core/workload"
)

func replacing(d deploy) { d.Status.UpdatedReplicas = 0 }

// left is a deployment that has gone back to the original.
func left() deploy {
	return labelled(annotated(deployment(source), marks.FormerCopies, earlier), marks.Managed, "true")
}

func TestACopyStaysOnRecordWhileOldPodsMayMountIt(t *testing.T) {
	copyOfOtherKey := published(earlier, earlier)
	noSecret := func(d deploy) { d.Spec.Template.Spec.Volumes = nil }
	for name, c := range map[string]struct {
		mode      string
		old, sent deploy
		copyGone  bool
		want      bool
	}{
		"it leaves by a rollout":         {old: adopted(earlier), sent: with(deployment(source), newImage), want: true},
		"it leaves by a restart":         {old: adopted(earlier), sent: adopted(earlier), want: true},
		"it is skipped":                  {mode: marks.Enforce, old: adopted(earlier), sent: annotated(adopted(earlier), marks.Skip, "all"), want: true},
		"its template drops the Secret":  {mode: marks.Enforce, old: adopted(earlier), sent: with(deployment(source), noSecret), want: true},
		"old pods are left":              {old: with(left(), replacing), sent: with(left(), replacing), want: true},
		"a replace drops the marks":      {old: with(left(), replacing), sent: with(deployment(source), replacing), want: true},
		"its status is not in yet":       {old: with(left(), func(d deploy) { d.Generation++ }), sent: left(), want: true},
		"the old pods are gone":          {old: left(), sent: left()},
		"the copy is gone":               {old: with(left(), replacing), sent: with(left(), replacing), copyGone: true},
		"it has no pods":                 {old: with(adopted(earlier), func(d deploy) { d.Status = appsv1.DeploymentStatus{} }), sent: adopted(earlier)},
		"a restore has seen the pods go": {old: with(left(), replacing), sent: annotated(deployment(source), marks.Restoring, "{}")},
		"a tenant lists the name":        {old: with(annotated(deployment(source), marks.FormerCopies, earlier), replacing), sent: with(left(), replacing)},
	} {
		t.Run(name, func(t *testing.T) {
			s := cluster(c.mode, certificate(), issued(t))
			if !c.copyGone {
				s.Add(copyOfOtherKey)
			}
			if c.want && c.mode == "" && !rules.HasLeftovers(s, rules.Request{Object: c.sent, Old: c.old}) {
				t.Error("the webhook would not look at its namespace")
			}
			stored, _ := admit(t, settings, s, c.sent, c.old)
			s.Add(stored)
			w, _ := workload.Of(stored)
			if workload.Names(&w.Template.Spec, earlier) {
				t.Fatal("it still names the copy")
			}
			if own := rules.OwnCopy(s, copyOfOtherKey); own != c.want || w.Marked() != c.want {
				t.Errorf("the copy is proven: %t, want %t; the marks are %v and %v", own, c.want, stored.Labels, stored.Annotations)
			}
		})
	}
}

func TestANewWorkloadRecordsTheCopiesOfPodsThatItWillNotReplace(t *testing.T) {
	original := issued(t)
	inherited := published(earlier, earlier)
	inherited.Data = original.Data
	planted := published("web-tls-aaaaaaaaaa", earlier)
	s := cluster(marks.Enforce, certificate(), original, published(current, current), inherited, planted)

	set := &appsv1.StatefulSet{ObjectMeta: meta("web"), Spec: appsv1.StatefulSetSpec{Template: deployment(source).Spec.Template}}
	for strategy, want := range map[appsv1.StatefulSetUpdateStrategyType]string{
		appsv1.OnDeleteStatefulSetStrategyType: earlier, appsv1.RollingUpdateStatefulSetStrategyType: "",
	} {
		set.Spec.UpdateStrategy.Type = strategy
		if stored, _ := admit(t, settings, s, set, nil); stored.Annotations[marks.FormerCopies] != want {
			t.Errorf("under %s its annotations are %v, want the former copy %q", strategy, stored.Annotations, want)
		}
	}
}

func TestAFullListDropsACopyThatIsGone(t *testing.T) {
	list := []string{earlier}
	for i := range 19 {
		list = append(list, marks.CopyName(source, marks.Hash(fmt.Sprint(i))))
	}
	const last = "web-tls-aaaaaaaaaa"
	var s facts.Reader = cluster(marks.Enforce, certificate(), issued(t),
		published(current, current), published(earlier, earlier), published(last, last))
	old := annotated(adopted(last), marks.FormerCopies, strings.Join(list, ","))
	stored, _ := admit(t, settings, s, with(deployment(source), newImage), old)
	want := strings.Join(append(append([]string{earlier}, list[2:]...), last), ",")
	if got := stored.Annotations[marks.FormerCopies]; got != want {
		t.Errorf("its former copies are %q, want %q", got, want)
	}
}

// Pods may still run on that copy, and only a name on record is sure to be renewed.
func TestACopyThatWasLeftDuringAnOutageStaysOnRecord(t *testing.T) {
	stored := annotated(deployment(source), marks.Secrets, `{"web-tls":{"copy":"`+earlier+`"}}`)
	nudged, _ := admit(t, settings, protecting(t), stored.DeepCopy(), stored)
	if got := nudged.Annotations[marks.FormerCopies]; got != earlier {
		t.Errorf("its former copies are %q, want %q", got, earlier)
	}
}
