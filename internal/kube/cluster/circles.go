package cluster

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certmend/certmend/internal/core/cabundle"
	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/ownership"
	"github.com/certmend/certmend/internal/core/workload"
)

// Circles finds the workloads without which certmend's own pods cannot be created.
type Circles struct {
	// Configurations are webhook configurations, be they mutating or validating.
	Configurations []client.Object
	// Certmend names certmend's own Deployment.
	Certmend types.NamespacedName
	// Get reads an object, and reports whether that worked. It is called only for a workload
	// whose namespace serves a fail-closed webhook for pods, as few do.
	Get func(key client.ObjectKey, into client.Object) bool
}

// Of returns the Circle that the workload is in, or zero.
func (c Circles) Of(w workload.Workload) (circle facts.Circle) {
	for _, configuration := range c.Configurations {
		for _, webhook := range cabundle.PodWebhooksOf(configuration) {
			if !c.serves(w, webhook) {
				continue
			}
			installed, selected := c.selectsCertmend(webhook)
			name := fmt.Sprintf("%s %q", facts.KindOf(configuration), configuration.GetName())
			if selected && name > circle.Webhook {
				circle = facts.Circle{Webhook: name, BeforeUpgrade: FailsClosedSince(configuration).Before(installed)}
			}
		}
	}
	return circle
}

// FailsClosedSince dates a webhook configuration from the last write by whoever set its failure policies.
func FailsClosedSince(configuration client.Object) time.Time {
	if written := ownership.LastWriteOfKey(configuration, "failurePolicy"); !written.IsZero() {
		return written
	}
	return configuration.GetCreationTimestamp().Time
}

// serves reports whether the webhook's Service selects the workload's pods.
func (c Circles) serves(w workload.Workload, webhook cabundle.PodWebhook) bool {
	var service corev1.Service
	if webhook.Service.Namespace != w.GetNamespace() || !c.Get(webhook.Service, &service) {
		return false
	}
	if len(w.Template.Labels) == 0 { // the server's cache keeps them only beside a Secret
		whole := workload.KindNamed(w.Kind).New()
		if !c.Get(client.ObjectKeyFromObject(w.Object), whole) {
			return false
		}
		w, _ = workload.Of(whole)
	}
	selector := service.Spec.Selector
	return len(selector) > 0 && labels.SelectorFromSet(selector).Matches(labels.Set(w.Template.Labels))
}

// selectsCertmend reports whether the webhook is sent certmend's own pods, and when those last got another spec.
// What may not be read, as under a narrow install, is taken to be as the chart makes it.
func (c Circles) selectsCertmend(webhook cabundle.PodWebhook) (installed time.Time, selected bool) {
	home, own := &corev1.Namespace{}, &appsv1.Deployment{}
	if !c.Get(client.ObjectKey{Name: c.Certmend.Namespace}, home) {
		home.Labels = map[string]string{corev1.LabelMetadataName: c.Certmend.Namespace}
	}
	if !c.Get(c.Certmend, own) {
		own.Spec.Template.Labels = map[string]string{"app.kubernetes.io/name": "certmend"}
	}
	return ownership.LastWriteOfKey(own, "template"), webhook.Selects(labels.Set(home.Labels), labels.Set(own.Spec.Template.Labels))
}
