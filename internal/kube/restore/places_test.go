package restore_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/certmend/certmend/internal/core/keypair"
	"github.com/certmend/certmend/internal/core/marks"
	"github.com/certmend/certmend/internal/kube/cluster"
	"github.com/certmend/certmend/internal/kube/restore"
)

func TestWhichRolloutsHoldUpOneThatSharesTheirCertificate(t *testing.T) {
	for name, c := range map[string]struct {
		ours             bool
		partition, ready int32
		holdsUp          bool
	}{
		"an earlier attempt's":               {ours: true, ready: 1, holdsUp: true},
		"also between two of its pods":       {ours: true, ready: 2, holdsUp: true},
		"the user's own":                     {ready: 1},
		"one that is on its way to its stop": {ours: true, partition: 1, ready: 1, holdsUp: true},
		"one that rests at its partition":    {ours: true, partition: 1, ready: 2},
	} {
		t.Run(name, func(t *testing.T) {
			ahead := &appsv1.StatefulSet{ObjectMeta: meta("db")}
			if c.ours {
				ahead.ObjectMeta = meta("db", marks.Restoring, "{}")
			}
			ahead.Spec.Replicas, ahead.Spec.Template.Spec = new(int32(2)), mounting(source)
			ahead.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: &c.partition}
			ahead.Status = appsv1.StatefulSetStatus{Replicas: 2, UpdatedReplicas: 1, ReadyReplicas: c.ready}
			next := adopted()
			next.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
			next.Status = appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
			stored := fake.NewClientBuilder().WithScheme(cluster.Scheme()).WithObjects(
				&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, ahead, next,
				&corev1.Secret{ObjectMeta: meta(source)}, published(keypair.Digest(nil)),
			).Build()

			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			err := restore.Run(ctx, stored, restore.Options{Namespace: "shop", Report: func(line string) {
				if strings.Contains(line, "waits for") {
					cancel()
				}
			}})
			const waits = `Deployment "shop/web" waits for the rollout of StatefulSet "shop/db"`
			if strings.Contains(fmt.Sprint(err), waits) != c.holdsUp || (err != nil) != c.holdsUp {
				t.Errorf("it ends with %v", err)
			}
		})
	}
}
