// Chart.js's options for each kind of axis.
import type { ChartOptions, Scale, Tick } from "chart.js";
import { type TimeInterval, utcDay, utcMonth, utcTicks, utcYear } from "d3-time";
import { leastGap } from "./model.ts";
import { longestGapIn, type Period, quarterOf, written } from "./times.ts";

export type Axis = NonNullable<NonNullable<ChartOptions<"line">["scales"]>[string]>;

const TIME_TICK_PIXELS = 72;
const DAY_TICK_PIXELS = 48;
const MONTH_TICK_PIXELS = 36;
const STEPS: Partial<Record<Period, [TimeInterval, number]>> = {
  year: [utcYear, 1],
  quarter: [utcMonth, 3],
  month: [utcMonth, 1],
  week: [utcDay, 7],
  day: [utcDay, 1],
};

/** `values` are those that the rows have. For an x axis they are distinct and in ascending order. */
export function numberAxis(values: number[], isX: boolean): Axis {
  function afterBuildTicks(axis: Scale): void {
    const even = axis.ticks.map(({ value }) => value);
    if (isX) axis.ticks = ticksFor(values, even);
  }
  const precision = values.every(Number.isInteger) ? 0 : undefined;
  const callback = (value: number | string, _: number, ticks: Tick[]): string => {
    const [first = 0, second = 0] = ticks.map((tick) => tick.value);
    const isCoarse = Math.abs(second - first) >= 10_000;
    return Number(value).toLocaleString("en", {
      notation: Math.abs(Number(value)) >= 1e15 ? "scientific" : isCoarse ? "compact" : "standard",
      maximumSignificantDigits: 15,
      // Digits are grouped only from 10,000, since 2030 may be a year.
      useGrouping: ticks.some((tick) => Math.abs(tick.value) >= 10_000),
    });
  };
  return {
    type: "linear",
    afterBuildTicks,
    ticks: {
      callback,
      precision,
      includeBounds: false,
      maxTicksLimit: isX ? 13 : 8,
      maxRotation: 0,
    },
  };
}

/** `distinct` holds the rows' distinct times in ascending order. */
export function timeAxis(distinct: number[], period: Period | null): Axis {
  const isStartOf = (unit: TimeInterval) => (time: number) => +unit.floor(new Date(time)) === time;

  function afterBuildTicks(axis: Scale): void {
    const room = (pixels: number): number => Math.max(2, Math.floor(axis.maxWidth / pixels));
    const [from, to] = [new Date(axis.min), new Date(axis.max)];
    const even = utcTicks(from, to, room(TIME_TICK_PIXELS)).map(Number);
    const most = room(period === "week" || period === "day" ? DAY_TICK_PIXELS : MONTH_TICK_PIXELS);
    const starts = period && periodStarts(distinct, period, 3 * most);
    const isCoarser = even.length > 1 && leastGap(even) > ((period && longestGapIn(period)) ?? 0);
    const values =
      starts && (starts.length <= most || !isCoarser)
        ? starts
        : ticksFor(distinct, even).map(({ value }) => value);
    // Chart.js would skip ticks after they are labelled, and could lose the one that has the year.
    const stride = Math.ceil(values.length / (starts ? most : room(1.25 * DAY_TICK_PIXELS)));
    axis.ticks = values.filter((_, place) => place % stride === 0).map((value) => ({ value }));
  }

  function callback(value: number | string, place: number, ticks: Tick[]): string | string[] {
    const values = ticks.map((tick) => tick.value);
    const format = (time: number | undefined, parts: Intl.DateTimeFormatOptions): string =>
      time === undefined ? "" : written(time, parts);
    // The larger unit goes on a second line, at each tick where it changes.
    const lines = (
      upper: Intl.DateTimeFormatOptions,
      lower: Intl.DateTimeFormatOptions,
    ): string[] => {
      const [now, before] = [format(Number(value), lower), format(values[place - 1], lower)];
      return [format(Number(value), upper), now === before ? "" : now];
    };
    const year = { year: "numeric" } as const;
    const day = { month: "short", day: "numeric" } as const;
    const startAll = (unit: TimeInterval, own: Period): boolean =>
      values.length > 1 ? values.every(isStartOf(unit)) : period === own;
    if (startAll(utcYear, "year")) return format(Number(value), year);
    if (period === "quarter") return lines(year, year).with(0, quarterOf(Number(value)));
    if (startAll(utcMonth, "month")) return lines({ month: "short" }, year);
    if (values.every(isStartOf(utcDay))) return lines(day, year);
    const second = values.some((time) => time % 60_000) ? "2-digit" : undefined;
    const fractionalSecondDigits = values.some((time) => time % 1000) ? 3 : undefined;
    return lines(
      { hour: "2-digit", minute: "2-digit", second, fractionalSecondDigits },
      { ...day, ...year },
    );
  }

  return {
    type: "linear",
    bounds: "data",
    afterBuildTicks,
    ticks: { callback, maxRotation: 0, autoSkip: false },
  };
}

/** Leaves room for half a bar beyond the first and the last of `distinct`. */
export function barMargins(distinct: number[]): Axis {
  const [first = 0, last = 0, half] = [distinct[0], distinct.at(-1), leastGap(distinct) / 2];
  return distinct.length > 1 ? { offset: false, min: first - half, max: last + half } : {};
}

/** A tick between two years or two days would name a value that no row can have. */
function ticksFor(distinct: number[], even: number[]): Tick[] {
  return (leastGap(distinct) >= leastGap(even) ? distinct : even).map((value) => ({ value }));
}

/** Gives the start of each period from the first to the last, unless there are more than `most`. */
function periodStarts(distinct: number[], period: Period, most: number): number[] | undefined {
  const [unit, size = 1] = STEPS[period] ?? [];
  const [first = 0, last = 0] = [distinct[0], distinct.at(-1)];
  const starts: number[] = [];
  for (let at = first; unit && at <= last; at = +unit.offset(new Date(at), size)) {
    if (starts.push(at) > most) return undefined;
  }
  return unit && starts;
}
