from bedside.pipeline.execution.servers import set_up_prefect as set_up_prefect  # MOVED
