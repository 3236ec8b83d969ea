#!/bin/sh
# Runs a Kubernetes of one node, 10.0.0.1, in the current directory: node.sh CGROUP.
# It must be the first process of new PID, mount, network, UTS and IPC namespaces, so that all of it ends with this script.
set -eu
[ $$ = 1 ] || { echo "node.sh needs namespaces of its own" >&2; exit 1; }
cgroup=$1 dir=$PWD node=10.0.0.1

mount -t proc proc /proc
for private in /run /var/lib /var/log; do mount -t tmpfs tmpfs $private; done
# The kubelet would set these for the whole machine, unless it finds them so.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	file=$(mktemp /run/sysctl.XXXXXX)
	echo "${setting#*=}" >"$file"
	mount --bind "$file" "/proc/sys/${setting%=*}"
done
echo "127.0.0.1 localhost
$node node mesos.example db.example
10.0.0.2 tender.example" >hosts
mount --bind hosts /etc/hosts
mount --make-rshared /
hostname node
ip link set lo up
ip link add node type bridge
ip address add $node/24 dev node
ip link set node up
ip route add default dev node

start() {
	"$@" >"$1.log" 2>&1 &
}

mkdir cni
cat >cni/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [
  {"type": "bridge", "bridge": "pods", "isDefaultGateway": true, "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "10.1.0.0/24"}}]}
END
cat >containerd.toml <<END
version = 2
root = "$dir/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:dev"
restrict_oom_score_adj = true
cni = {bin_dir = "${CNI_PATH:-/usr/lib/cni}", conf_dir = "$dir/cni"}
END
start containerd --config containerd.toml

token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens
openssl req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -subj /CN=node -addext subjectAltName=IP:$node 2>openssl.log
cat >kubeconfig <<END
current-context: node
contexts: [{name: node, context: {cluster: node, user: admin}}]
clusters: [{name: node, cluster: {server: "https://$node:6443", certificate-authority: $dir/tls.crt}}]
users: [{name: admin, user: {token: "$token"}}]
END
start etcd --data-dir /run/etcd
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address $node --service-cluster-ip-range 10.2.0.0/24 \
	--tls-cert-file tls.crt --tls-private-key-file tls.key --token-auth-file tokens --authorization-mode RBAC \
	--service-account-issuer https://$node --service-account-key-file tls.key --service-account-signing-key-file tls.key
until kubectl --kubeconfig kubeconfig --cache-dir cache get --raw /readyz >/dev/null 2>&1; do sleep 1; done
ctr --namespace k8s.io images import images.tar

cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupRoot: /$cgroup
protectKernelDefaults: true
failSwapOn: false
clusterDNS: [$node]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: $dir/plugins
# The disk is the machine's, however full.
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
END
cat >Corefile <<END
. {
  bind $node
  hosts $dir/hosts example
  kubernetes cluster.local {
    kubeconfig $dir/kubeconfig node
  }
}
END
start kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --service-account-private-key-file tls.key --root-ca-file tls.crt --flex-volume-plugin-dir plugins
start kube-scheduler --kubeconfig kubeconfig --leader-elect=false
# The size of the connection table is the whole machine's too.
start kube-proxy --kubeconfig kubeconfig --cluster-cidr 10.1.0.0/24 --conntrack-max-per-core 0 --oom-score-adj 0
start kubelet --kubeconfig kubeconfig --config kubelet.yaml --root-dir "$dir/kubelet" --cert-dir "$dir/kubelet/pki" --node-ip $node --oom-score-adj 0
start coredns -conf Corefile
echo "The node has started."
wait
