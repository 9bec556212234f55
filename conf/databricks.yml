# A Databricks Asset Bundle: a serverless job that mines a window of dates and writes its report.
# See docs/databricks.md.
bundle:
  name: hierarules

variables:
  transactions:
    description: The table of sales, with a row per item sold.
    default: main.shop.sales
  products:
    description: The table with a row per item and a column per level.
    default: main.shop.products
  output:
    description: The schema for the result tables and for scratch tables. It must exist.
    default: main.basket_rules
  reports:
    description: The volume for the HTML reports. It must exist.
    default: /Volumes/main/basket_rules/reports

sync:
  paths: [../jobs]

artifacts:
  wheel:
    type: whl
    path: ..
    dynamic_version: true # serverless compute would reuse its cached wheel of the same version
    build: python3 -m pip wheel --no-deps --wheel-dir dist .

resources:
  jobs:
    hierarules:
      name: hierarules
      queue:
        enabled: true
      parameters:
        - name: since
          default: "1970-01-01"
        - name: until
          default: "{{job.start_time.iso_date}}"
        - name: run
          default: default
      environments:
        - environment_key: wheel
          spec:
            environment_version: "4"
            dependencies: [../dist/*.whl]
      tasks:
        - task_key: mine
          environment_key: wheel
          python_wheel_task:
            package_name: hierarules_spark
            entry_point: hierarules
            parameters:
              - mine
              - --transactions=table:${var.transactions}
              - --basket=receipt
              - --item=product
              # - --customer=customer_id
              # - --value=revenue
              - --date-column=sold_at
              - --taxonomy=table:${var.products}
              - --levels=category,department
              - --min-support=0.1%
              - --min-count=5
              - --since={{job.parameters.since}}
              - --until={{job.parameters.until}}
              - --run={{job.parameters.run}}
              - --output=table:${var.output}
              - --scratch-schema=${var.output}
        - task_key: report
          depends_on:
            - task_key: mine
          environment_key: wheel
          python_wheel_task:
            package_name: hierarules_spark
            entry_point: hierarules
            parameters:
              - report
              - table:${var.output}
              - --run={{job.parameters.run}}
              - --html=${var.reports}/{{job.parameters.run}}.html

targets:
  default:
    default: true
