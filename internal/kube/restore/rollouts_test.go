package restore

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certmend/certmend/internal/core/facts"
	"github.com/certmend/certmend/internal/core/workload"
)

func TestARestoreNamesWhatAnArgoRolloutNeeds(t *testing.T) {
	rollout := &workload.Rollout{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "canary"}}
	rollout.Spec.WorkloadRef.Name, rollout.Status.StableRS = "web", "earlier"
	cluster := &facts.Static{}
	cluster.Add(rollout)
	for _, obj := range []workload.Object{rollout, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}} {
		w, _ := workload.Of(obj)
		l := leaver{Workload: w, undone: cluster}
		rollout.Status.Abort = false
		if got := l.awaitedPromotion(); l.rejectedRelease() != nil || !strings.HasSuffix(got, "promote --full -n shop canary") {
			t.Errorf("%s at a pause: got %q, %v", w.Kind, got, l.rejectedRelease())
		}
		rollout.Status.Abort = true
		if err := l.rejectedRelease(); err == nil || !strings.Contains(err.Error(), `Rollout "shop/canary" is aborted`) {
			t.Errorf("%s after an abort: got %v", w.Kind, err)
		}
	}
}
