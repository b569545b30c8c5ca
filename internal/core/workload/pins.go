package workload

import (
	"path"
	"regexp"
	"slices"
	"strings"

	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
)

// caFlag matches the name of a flag or a variable that takes the certificates to trust.
var caFlag = regexp.MustCompile(`(?i)(^|[-_.]|client|root|tls|ssl|server|peer)(ca|trust(ed)?)(s|certs?|certificates?|file|path|bundle|store)*($|[-_.])|root[-_.]?cert|^SSL_CERT_FILE$`)

// Pins reports whether a container trusts the Secret's tls.crt as its own anchor:
// it takes that file and no other, or gives it to a CA flag.
func Pins(spec *corev1.PodSpec, secret string) bool {
	refs := slices.DeleteFunc(Refs(spec), func(ref Ref) bool { return *ref.Name != secret })
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		var take taking
		for _, ref := range refs {
			take.add(spec, &c, ref)
		}
		if take.certificate && !take.other || slices.ContainsFunc(trustedFiles(&c), func(file string) bool { return slices.Contains(take.paths, file) }) {
			return true
		}
	}
	return false
}

// TakesOnlyCA reports whether the pod spec asks the Secret for ca.crt and for nothing else.
func TakesOnlyCA(spec *corev1.PodSpec, secret string) bool {
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	return !slices.ContainsFunc(Refs(spec), func(ref Ref) bool {
		switch {
		case *ref.Name != secret:
			return false
		case ref.Mounted():
			items := ref.items(spec)
			return len(items) == 0 || slices.ContainsFunc(items, func(item corev1.KeyToPath) bool { return item.Key != cmmeta.TLSCAKey })
		}
		i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == ref.key })
		return i < 0 || ref.Via == ViaEnvFrom || containers[i].Env[ref.item].ValueFrom.SecretKeyRef.Key != cmmeta.TLSCAKey
	})
}

// A taking is what one container gets of one Secret.
type taking struct {
	certificate, other bool
	// paths are where it finds tls.crt.
	paths []string
}

func (t *taking) key(name string) {
	t.certificate, t.other = t.certificate || name == corev1.TLSCertKey, t.other || name != corev1.TLSCertKey
}

func (t *taking) add(spec *corev1.PodSpec, c *corev1.Container, ref Ref) {
	switch {
	case ref.Mounted():
		for _, mount := range c.VolumeMounts {
			if mount.Name == ref.key {
				t.mount(mount, ref.items(spec))
			}
		}
	case ref.key != c.Name:
	case ref.Via == ViaEnv:
		t.key(c.Env[ref.item].ValueFrom.SecretKeyRef.Key)
	default:
		t.other = true
	}
}

func (t *taking) mount(mount corev1.VolumeMount, items []corev1.KeyToPath) {
	if len(items) == 0 {
		for _, key := range []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey, "ca.crt"} {
			items = append(items, corev1.KeyToPath{Key: key, Path: key})
		}
	}
	for _, item := range items {
		below, mounted := strings.CutPrefix(path.Join("/", item.Path), strings.TrimSuffix(path.Join("/", mount.SubPath), "/"))
		if !mounted || below != "" && below[0] != '/' {
			continue
		}
		if t.key(item.Key); item.Key == corev1.TLSCertKey {
			t.paths = append(t.paths, path.Join(mount.MountPath, below))
		}
	}
}

func (r Ref) items(spec *corev1.PodSpec) []corev1.KeyToPath {
	if r.Via == ViaVolume {
		return spec.Volumes[r.index].Secret.Items
	}
	return spec.Volumes[r.index].Projected.Sources[r.item].Secret.Items
}

// trustedFiles returns the values of the container's CA flags and variables.
func trustedFiles(c *corev1.Container) (files []string) {
	words := strings.Fields(strings.Join(slices.Concat(c.Command, c.Args), " "))
	for i, word := range words {
		name, value, joined := strings.Cut(word, "=")
		if !joined && strings.HasPrefix(name, "-") && i+1 < len(words) {
			value = words[i+1]
		}
		if value != "" && caFlag.MatchString(name) {
			files = append(files, path.Clean(strings.Trim(value, `"';`)))
		}
	}
	for _, variable := range c.Env {
		if caFlag.MatchString(variable.Name) {
			files = append(files, path.Clean(variable.Value))
		}
	}
	return files
}

// SecretsOnly returns a pod spec that has one volume for each Secret that the given
// one names, for a cache that does not care where. [Pins], [TakesOnlyCA] and [ReloadsAllByLabel] answer alike for both.
func SecretsOnly(spec *corev1.PodSpec) (trimmed corev1.PodSpec) {
	for _, ref := range Refs(spec) {
		if slices.ContainsFunc(trimmed.Volumes, func(v corev1.Volume) bool {
			return v.Secret.SecretName == *ref.Name && *v.Secret.Optional == ref.Optional
		}) {
			continue
		}
		volume := corev1.Volume{VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: *ref.Name, Optional: new(ref.Optional)}}}
		if TakesOnlyCA(spec, *ref.Name) {
			volume.Secret.Items = []corev1.KeyToPath{{Key: cmmeta.TLSCAKey}}
		}
		if Pins(spec, *ref.Name) {
			volume.Name = *ref.Name
			trimmed.Containers = append(trimmed.Containers, corev1.Container{VolumeMounts: []corev1.VolumeMount{{Name: volume.Name, SubPath: corev1.TLSCertKey}}})
		}
		trimmed.Volumes = append(trimmed.Volumes, volume)
	}
	if ReloadsAllByLabel(spec) {
		trimmed.Containers = append(trimmed.Containers, corev1.Container{Args: []string{reloadsAll, selectsByLabel}})
	}
	return trimmed
}
