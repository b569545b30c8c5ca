package rules_test

import (
	"slices"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/core/rules"
)

type deploy = *appsv1.Deployment

func newImage(d deploy)    { d.Spec.Template.Spec.Containers[0].Image = "app:2" }
func midRollout(d deploy)  { d.Status.Replicas = 2 }
func scaled(d deploy)      { d.Spec.Replicas = new(int32(5)) }
func optionalRef(d deploy) { d.Spec.Template.Spec.Volumes[0].Secret.Optional = new(true) }

func statefulSet(d deploy) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: d.ObjectMeta, Spec: appsv1.StatefulSetSpec{Template: d.Spec.Template}}
}

func TestSecretHash(t *testing.T) {
	var (
		pending = objects{certificate(), issued(t), published(earlier, earlier)}
		done    = objects{certificate(), issued(t), published(earlier, current), published(current, current)}
		rollout = func() deploy { return with(deployment(source), newImage) }
	)
	for name, c := range map[string]struct {
		mode      string
		cluster   objects
		old, sent object
		want      string
	}{
		"a new Deployment waits for the copy":        {cluster: pending, sent: deployment(source), want: current},
		"a new StatefulSet waits for the copy":       {cluster: pending, sent: statefulSet(deployment(source)), want: current},
		"a new optional reference does not":          {cluster: pending, sent: with(deployment(source), optionalRef), want: source},
		"it takes a copy that is published":          {cluster: done, sent: with(deployment(source), optionalRef), want: current},
		"a Secret without a Certificate stays":       {sent: deployment(source), want: source},
		"a rollout switches at once":                 {cluster: pending, old: adopted(earlier), sent: rollout(), want: current},
		"so does a nudge in mid-rollout":             {cluster: pending, old: with(adopted(earlier), midRollout), sent: adopted(earlier), want: current},
		"at rest it waits for the copy":              {cluster: pending, old: adopted(earlier), sent: deployment(source), want: earlier},
		"and switches once that is published":        {cluster: done, old: adopted(earlier), sent: deployment(source), want: current},
		"a copy with another spec's content is not":  {cluster: append(pending, published(current, earlier)), old: adopted(earlier), sent: deployment(source), want: earlier},
		"a StatefulSet's update waits for the copy":  {cluster: pending, old: statefulSet(adopted(earlier)), sent: statefulSet(rollout()), want: earlier},
		"scaling causes no rollout":                  {cluster: done, old: adopted(earlier), sent: with(deployment(source), scaled), want: earlier},
		"one from before is not adopted at rest":     {cluster: done, old: deployment(source), sent: deployment(source), want: source},
		"but at its next rollout":                    {cluster: done, old: deployment(source), sent: rollout(), want: current},
		"an undo to a copy that is gone is current":  {cluster: done, old: annotated(adopted(current), marks.FormerCopies, "web-tls-abcdefabcd"), sent: with(deployment("web-tls-abcdefabcd"), newImage), want: current},
		"a name's shape alone makes it no copy":      {cluster: done, old: adopted(current), sent: deployment("web-tls-2026122501"), want: "web-tls-2026122501"},
		"a user's Secret may look like a copy":       {cluster: append(done, &corev1.Secret{ObjectMeta: meta("web-tls-abcdefabcd")}), old: adopted(current), sent: deployment("web-tls-abcdefabcd"), want: "web-tls-abcdefabcd"},
		"a taken name keeps the original":            {cluster: append(pending, &corev1.Secret{ObjectMeta: meta(current)}), sent: deployment(source), want: source},
		"without its Certificate it stays at rest":   {cluster: pending[1:], old: adopted(earlier), sent: deployment(source), want: earlier},
		"and leaves at its next rollout":             {cluster: pending[1:], old: adopted(earlier), sent: rollout(), want: source},
		"a backup keeps its copy":                    {cluster: pending[1:], sent: adopted(earlier), want: earlier},
		"an export to elsewhere takes the original":  {sent: adopted(earlier), want: source},
		"warn starts no fix":                         {mode: marks.Warn, cluster: done, sent: deployment(source), want: source},
		"warn keeps one up":                          {mode: marks.Warn, cluster: done, old: adopted(earlier), sent: deployment(source), want: current},
		"skip undoes it":                             {cluster: done, old: adopted(current), sent: annotated(adopted(current), marks.Skip, "ca-chain, secret-hash"), want: source},
		"unless pods could not start with that name": {cluster: objects{published(current, current)}, old: adopted(current), sent: annotated(deployment(source), marks.Skip, "all"), want: current},
		"another controller's workload stays":        {cluster: done, sent: owned(deployment(source), "Database", "db", true), want: source},
		"a CA's Secret stays":                        {cluster: objects{with(certificate(), func(c *cmapi.Certificate) { c.Spec.IsCA = true })}, sent: deployment(source), want: source},
		"or when its Certificate has changed": {
			cluster: append(done[1:4:4], annotated(certificate(), marks.Adopted, "secret-hash")), old: deployment(source), sent: deployment(source), want: current,
		},
		"a Recreate rollout waits for the copy": {
			cluster: pending, old: adopted(earlier), want: earlier,
			sent: with(rollout(), func(d deploy) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }),
		},
		"so does one that may stop all its pods": {
			cluster: pending, old: adopted(earlier), want: earlier,
			sent: with(rollout(), func(d deploy) {
				d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(1))}
			}),
		},
		"a certificate that the issuer made short stays": {
			sent: deployment(source), want: source,
			cluster: objects{with(certificate(), func(c *cmapi.Certificate) {
				c.Status.RenewalTime, c.Status.NotAfter = &metav1.Time{}, &metav1.Time{Time: time.Time{}.Add(8 * time.Hour)}
			})},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.mode == "" {
				c.mode = marks.Enforce
			}
			stored, _ := admit(t, settings, cluster(c.mode, c.cluster...), c.sent, c.old)
			if got := names(stored)[0]; got != c.want {
				t.Errorf("it names %q, want %q", got, c.want)
			}
			wasOnCopy := c.old != nil && c.old.GetLabels()[marks.Managed] != "" // its old pods still are
			if _, managed := stored.GetLabels()[marks.Managed]; managed != (c.want == current || c.want == earlier || wasOnCopy) {
				t.Errorf("it has the labels %v", stored.GetLabels())
			}
		})
	}
}

func TestSecretHashFindsEveryReference(t *testing.T) {
	named := corev1.LocalObjectReference{Name: source}
	container := corev1.Container{
		Name:    "app",
		Env:     []corev1.EnvVar{{Name: "PLAIN", Value: source}, {Name: "KEY", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: named}}}},
		EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: named}}, {SecretRef: &corev1.SecretEnvSource{LocalObjectReference: named}}},
	}
	set := &appsv1.DaemonSet{ObjectMeta: meta("web")}
	pod := &set.Spec.Template.Spec
	pod.Containers, pod.InitContainers = []corev1.Container{container}, []corev1.Container{container}
	pod.Volumes = deployment(source).Spec.Template.Spec.Volumes
	pod.Volumes = append(pod.Volumes,
		corev1.Volume{Name: "empty", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{}}},
		corev1.Volume{Name: "all", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
			Sources: []corev1.VolumeProjection{{}, {Secret: &corev1.SecretProjection{LocalObjectReference: named}}},
		}}})

	stored, result := admit(t, settings, cluster(marks.Enforce, certificate()), set, nil)
	if got := names(stored); !slices.Equal(got, slices.Repeat([]string{current}, 6)) {
		t.Errorf("it names %q", got)
	}
	wantFindings(t, result.Findings,
		`warn: Secret "web-tls" is taken through the environment, so running pods never see a renewal.`,
		`fix: Secret "web-tls" is replaced by its copy "`+current+`", so new pods cannot start with an outdated certificate.`)
}

func TestAnErrorKeepsTheStoredRewrite(t *testing.T) {
	s := unreadable{cluster(marks.Enforce)}
	if stored, _ := admit(t, settings, s, with(deployment(source), newImage), adopted(earlier)); names(stored)[0] != earlier {
		t.Errorf("the Deployment names %q", names(stored))
	}
	if stored, _ := admit(t, settings, s, certificate(), moved()); !marks.UsesGeneratedCA(stored) {
		t.Errorf("the Certificate names %v", stored.Spec.IssuerRef)
	}
	if _, err := settings.Validate(s, rules.Request{Object: certificate()}); err == nil {
		t.Error("Validate judged without knowing the cluster")
	}
}

func TestDisabledRuleUndoesItsWork(t *testing.T) {
	disabled := rules.Settings{Disabled: []rules.ID{rules.SecretHash}}
	s := cluster(marks.Enforce, certificate(), issued(t), published(current, current))
	stored, result := admit(t, disabled, s, adopted(current), adopted(current))
	if stored, _ = admit(t, disabled, s, stored, stored); names(stored)[0] != source || len(stored.Annotations)+len(stored.Labels) > 0 {
		t.Errorf("it is stored as %+v", stored)
	}
	wantFindings(t, result.Findings, `fix: Secret "web-tls" is used again in place of its copy "`+current+`".`)
}

func TestAFallBackNeedsNoCertificate(t *testing.T) {
	s := cluster(marks.Enforce, issued(t), published(current, current))
	for cause, want := range map[string]string{"": current, "a pod that names the copy is refused": source} {
		order := marks.Order{Serial: 1, Secrets: map[string]marks.Decision{source: {Off: cause}}}
		stored, _ := admit(t, settings, s, annotated(adopted(current), marks.Orders, order.String()), adopted(current))
		if got := names(stored)[0]; got != want {
			t.Errorf("with the cause %q it names %q, want %q", cause, got, want)
		}
	}
}
