package model

import (
	"bytes"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A mount is the first volume of a pod that has started.
type mount struct {
	atStart, now files
	// annotations are the pod's at the last sync.
	annotations map[string]string
}

func (s *site) mountOf(pod *corev1.Pod) mount {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mounts[pod.UID]
}

// runPod starts a pod once its Secrets exist, and keeps its files in step with them.
func (s *site) runPod(now snapshot, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil { // a deletion takes two writes, and its caller may hang up between them
		return s.discard(pod)
	}
	for _, volume := range pod.Spec.Volumes {
		if now.secret(volume.Secret.SecretName) == nil {
			return nil // a running pod keeps its files
		}
	}
	m, secret := s.mountOf(pod), now.secret(mounted(&pod.Spec))
	touched, stale := !maps.Equal(m.annotations, pod.Annotations), !maps.EqualFunc(m.now, secret.Data, bytes.Equal)
	if m.now == nil || touched || stale && !s.lazyKubelet.Load() {
		// The cache of pods may be ahead of that of Secrets.
		live := &corev1.Secret{}
		if err := env.Client.Get(s.Context(), client.ObjectKeyFromObject(secret), live); err != nil {
			return err
		}
		if m.now, m.annotations = live.Data, pod.Annotations; m.atStart == nil {
			m.atStart = m.now
		}
		s.mu.Lock()
		s.mounts[pod.UID] = m
		s.mu.Unlock()
	}
	if isRunning(pod) {
		return nil
	}
	started := metav1.Now()
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &started
	for _, condition := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: started})
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: pod.Spec.Containers[0].Name, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}},
	}}
	return env.Client.Status().Update(s.Context(), pod)
}
