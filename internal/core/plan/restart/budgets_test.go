package restart_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/certmend/certmend/internal/core/plan/restart"
	"github.com/certmend/certmend/internal/core/workload"
)

// Each budget wants two pods, and its status has only those two.
func TestABudgetThatMissesAPodIsWaitedFor(t *testing.T) {
	member := func(app string, replicas int32) workload.Workload {
		d := &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: &replicas}, Status: appsv1.DeploymentStatus{ReadyReplicas: min(2, replicas)}}
		d.Spec.Strategy.Type, d.Spec.Template.Labels = appsv1.RecreateDeploymentStrategyType, map[string]string{"app": app}
		w, _ := workload.Of(d)
		return w
	}
	for name, c := range map[string]struct {
		minAvailable intstr.IntOrString
		all          []workload.Workload
		waits        bool
	}{
		"its own pod is missing":      {intstr.FromInt32(2), []workload.Workload{member("db", 3)}, true},
		"another member's is":         {intstr.FromInt32(2), []workload.Workload{member("db", 1), member("db", 1), member("db", 1)}, true},
		"none is, so it never allows": {intstr.FromInt32(2), []workload.Workload{member("db", 2), member("web", 3)}, false},
		"a percentage knows of all":   {intstr.FromString("100%"), []workload.Workload{member("db", 1), member("db", 2)}, false},
	} {
		stored := &policyv1.PodDisruptionBudget{
			ObjectMeta: metav1.ObjectMeta{Name: "quorum"},
			Spec: policyv1.PodDisruptionBudgetSpec{
				Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}, MinAvailable: &c.minAvailable,
			},
			Status: policyv1.PodDisruptionBudgetStatus{ExpectedPods: 2, DesiredHealthy: 2, CurrentHealthy: 2},
		}
		own := &c.all[0]
		budgets := restart.BudgetsFor(own, nil, []*policyv1.PodDisruptionBudget{stored}, func() []workload.Workload { return c.all })
		if cost := restart.CostOf(own, nil, budgets); (cost.Awaits != "") != c.waits || (cost.Exceeds != "") == c.waits {
			t.Errorf("%s: the cost is %#v", name, cost)
		}
		if stored.Status.ExpectedPods != 2 {
			t.Errorf("%s: the cached budget was modified", name)
		}
	}
}
