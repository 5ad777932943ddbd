target: pipeline.envs.naming:Naming
