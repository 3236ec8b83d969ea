"""Estimates pi on Spark, by the share of a grid's points that lie in a quarter circle."""
import sys

from pyspark.sql import SparkSession

side = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
spark = SparkSession.builder.getOrCreate()


def inside(row: int) -> int:
    return sum((row + 0.5) ** 2 + (column + 0.5) ** 2 <= side**2 for column in range(side))


points = spark.sparkContext.parallelize(range(side), 2).map(inside).sum()
print(f"pi is about {4 * points / side**2:.3f}")
