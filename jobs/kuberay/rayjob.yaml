# One sweep on a Ray cluster of its own. Needs KubeRay 1.6 or later.
#
#     kubectl create secret generic matchrep-keys --from-env-file=.env
#     kubectl apply -f jobs/kuberay/rayjob.yaml
#
# To continue a sweep, delete the RayJob alone and apply this file again. The claim holds the journal.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: matchrep-studies
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: matchrep
spec:
  entrypoint: >-
    matchrep run study=lab model=gpt-6-luna reps=25 budget.usd=50
    out=/studies/lab cluster.address=auto cluster.max_actors=8
  runtimeEnvYAML: |
    env_vars:
      RAY_JOB_STOP_WAIT_TIME_S: "660"
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # The head runs the driver, and no actors.
      template:
        spec:
          terminationGracePeriodSeconds: 690
          securityContext:
            fsGroup: 1000
          containers:
            - name: ray-head
              image: REGISTRY/matchrep:0.3.0
              # Deleting the RayJob asks the sweep to stop, and then deletes the pods at once.
              # This hook keeps the head until the sweep lets go of its folder, which is out= above.
              lifecycle:
                preStop:
                  exec:
                    command: [flock, /studies/lab/.lock, "true"]
              envFrom:  # The head alone. The driver hands each actor the keys that its models need.
                - secretRef:
                    name: matchrep-keys
              resources:
                requests: {cpu: "2", memory: 6Gi}
                limits: {cpu: "2", memory: 6Gi}
              volumeMounts:
                - name: studies
                  mountPath: /studies
          volumes:
            - name: studies
              persistentVolumeClaim:
                claimName: matchrep-studies
    workerGroupSpecs:
      - groupName: actors
        replicas: 1
        minReplicas: 1
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            terminationGracePeriodSeconds: 690
            containers:
              - name: ray-worker
                image: REGISTRY/matchrep:0.3.0
                # The calls are made here, so a worker stays for as long as it has an actor.
                lifecycle:
                  preStop:
                    exec:
                      command:
                        - bash
                        - -c
                        - while grep -qas '^ray::Worker' /proc/[0-9]*/cmdline; do sleep 5; done
                # The Python sandbox makes user namespaces, which the usual profiles forbid.
                # Remove this for a study whose agents run no code.
                securityContext:
                  seccompProfile: {type: Unconfined}
                  appArmorProfile: {type: Unconfined}
                resources:
                  requests: {cpu: "4", memory: 6Gi}
                  limits: {cpu: "4", memory: 6Gi}
