# Databricks notebook source
# MAGIC %md
# MAGIC # Association rules across a product taxonomy
# MAGIC Upload the Hierarules wheel to a volume, and put its path in the next cell. Run the cells up to
# MAGIC the widgets, set their values, then run the remaining cells.

# COMMAND ----------

# MAGIC %pip install /Volumes/main/basket_rules/wheels/hierarules_spark-0.2.0-py3-none-any.whl

# COMMAND ----------

# MAGIC %restart_python

# COMMAND ----------

# Databricks defines spark, dbutils, display and displayHTML.
# ruff: noqa: F821

import hierarules_spark as hr

dbutils.widgets.text("transactions", "main.shop.sales", "Table of transactions")
dbutils.widgets.text("basket", "receipt", "Basket column(s)")
dbutils.widgets.text("item", "product", "Item column, in both tables")
dbutils.widgets.text("customer", "", "Customer column (optional)")
dbutils.widgets.text("value", "", "Revenue or margin column (optional)")
dbutils.widgets.text("products", "main.shop.products", "Table of products")
dbutils.widgets.text("levels", "category, department", "Level columns, nearest first")
dbutils.widgets.text("min_support", "1%", "Minimum support")
dbutils.widgets.text("min_confidence", "50%", "Minimum confidence")
dbutils.widgets.text("output", "main.basket_rules", "Schema for the results")
dbutils.widgets.text("run", "default", "Run to write or replace")

# COMMAND ----------

get_widget = dbutils.widgets.get
location = f"table:{get_widget('output')}"

taxonomy = hr.Taxonomy.from_levels(
    spark.table(get_widget("products")), item=get_widget("item"), levels=get_widget("levels")
)
with hr.mine(
    spark.table(get_widget("transactions")),
    basket=get_widget("basket"),
    item=get_widget("item"),
    customer=get_widget("customer") or None,
    value=get_widget("value") or None,
    taxonomy=taxonomy,
    min_support=get_widget("min_support"),
    min_count=5,
    min_confidence=get_widget("min_confidence"),
    scratch_schema=get_widget("output"),  # serverless compute does not support caching
) as mined_result:
    mined_result.write(location, run=get_widget("run"))

result = hr.load(spark, location, run=get_widget("run"))
print(result.summary())

# COMMAND ----------

display(result.query_affinities(limit=1000))

# COMMAND ----------

display(result.query(limit=1000))

# COMMAND ----------

displayHTML(result.report())
