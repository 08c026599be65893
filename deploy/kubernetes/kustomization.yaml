# Two servers and two workers on a PostgreSQL of your own. Name your image here and your host in server.yaml, then:
#
#   kubectl apply --kustomize .
#   kubectl --namespace sprag create secret generic sprag --from-file app.toml --from-file database-url
#
# app.toml is the file that the set-up page stores; database-url holds postgres://USER:PASSWORD@HOST/NAME.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sprag
resources: [namespace.yaml, server.yaml, worker.yaml]
images:
  - {name: sprag, newName: registry.example.com/sprag, newTag: 0.1.0}
