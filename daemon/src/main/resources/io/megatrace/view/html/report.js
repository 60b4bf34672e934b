// Draws the report's charts. Names from the job reach the screen only through the canvas or
// textContent, and only through formatter functions, because ECharts expands {...} in templates.
'use strict';

(() => {
  const FONT = getComputedStyle(document.body).fontFamily;
  const HEAT_STEPS = [
    {lt: 1, label: 'under 1 ms'},
    {gte: 1, lt: 10, label: '1–10 ms'},
    {gte: 10, lt: 100, label: '10–100 ms'},
    {gte: 100, lt: 1000, label: '0.1–1 s'},
    {gte: 1000, label: '1 s or more'},
  ];
  const SYMBOLS = ['circle', 'rect', 'triangle', 'diamond', 'emptyCircle', 'emptyRect'];
  const DASHES = ['solid', 'dashed', 'dotted'];

  function readTheme() {
    const style = getComputedStyle(document.documentElement);
    const value = (name) => style.getPropertyValue('--' + name).trim();
    const list = (name) => value(name).split(/,\s*/);
    return {
      card: value('card'), ink: value('ink'), muted: value('muted'), line: value('line'),
      fault: value('fault'), slow: value('slow'), heat: list('heat'), series: list('series'),
    };
  }

  function tooltip(theme, linesOf) {
    return {
      confine: true,
      backgroundColor: theme.card,
      borderColor: theme.line,
      textStyle: {color: theme.ink, fontSize: 13},
      formatter(item) {
        const box = document.createElement('div');
        for (const line of linesOf(item)) {
          box.appendChild(document.createElement('div')).textContent = line;
        }
        return box;
      },
    };
  }

  function axis(theme, options) {
    return {
      axisLine: {show: false},
      axisTick: {show: false},
      splitLine: {lineStyle: {color: theme.line}},
      nameTextStyle: {color: theme.muted},
      ...options,
      axisLabel: {color: theme.muted, ...options.axisLabel},
    };
  }

  function columnsSpanned(data, edge) {
    return data.nodes[edge.to].column - data.nodes[edge.from].column;
  }

  // An arrow that does not lead to the next column arcs over the nodes.
  function headroom(data) {
    return data.edges.some((edge) => columnsSpanned(data, edge) !== 1) ? 50 : 0;
  }

  function waits(data, theme) {
    const tone = data.slowdown ? theme.slow : theme.fault;
    const node = (n) => ({
      value: [n.column + 0.5, (n.row + 0.5) / n.rows],
      symbol: n.culprit ? 'diamond' : 'circle',
      symbolSize: n.culprit ? 40 : 26,
      itemStyle: n.culprit
        ? {color: tone}
        : {color: theme.card, borderColor: theme.muted, borderWidth: 2},
      label: {color: n.culprit ? tone : theme.ink, fontWeight: n.culprit ? 'bold' : 'normal'},
    });
    const link = (e) => {
      const span = columnsSpanned(data, e);
      const curveness = span === 1 ? 0 : (span > 1 ? 0.25 : -0.25) / Math.max(1, Math.abs(span));
      return {source: e.from, target: e.to, lineStyle: {curveness}};
    };
    return {
      grid: {left: '4%', right: '4%', top: headroom(data), bottom: 20},
      xAxis: {show: false, min: 0, max: data.columns},
      yAxis: {show: false, min: 0, max: 1, inverse: true},
      series: [{
        type: 'graph',
        coordinateSystem: 'cartesian2d',
        silent: true,
        data: data.nodes.map(node),
        links: data.edges.map(link),
        edgeSymbol: ['none', 'arrow'],
        edgeSymbolSize: 12,
        lineStyle: {color: theme.muted, width: 1.5, opacity: 1},
        label: {
          show: true, position: 'bottom', fontSize: 13, lineHeight: 17,
          formatter: (item) => data.nodes[item.dataIndex].label,
        },
      }],
    };
  }

  // ECharts measures labels in its own default font, which may be narrower than the page's.
  function margin(labels) {
    const pen = document.createElement('canvas').getContext('2d');
    pen.font = '12px ' + FONT;
    return 16 + Math.ceil(Math.max(...labels.map((label) => pen.measureText(label).width)));
  }

  function lateness(data, theme, width) {
    const tone = data.slowdown ? theme.slow : theme.fault;
    const rowAxis = (position, labelOf) => axis(theme, {
      type: 'category',
      position,
      inverse: true,
      data: data.rows.map((_, i) => i),
      axisLabel: {
        interval: 0,
        formatter: (_, i) => labelOf(data.rows[i]),
        color: (_, i) => (data.rows[i].culprit ? tone : theme.muted),
      },
    });
    const leftLabel = (row) => (row.culprit ? '◆ ' : '') + row.label;
    const every = Math.ceil(data.columns.length / Math.max(2, Math.floor(width / 130)));
    return {
      grid: {
        left: margin(data.rows.map(leftLabel)),
        right: margin(data.rows.map((row) => row.note)),
        top: 34,
        bottom: 48,
      },
      tooltip: tooltip(theme, ({value: [x, y, , text]}) =>
        [data.rows[y].label, 'Around ' + data.columns[x], 'Late by up to ' + text]),
      xAxis: axis(theme, {
        type: 'category',
        data: data.columns,
        name: data.timeAxis,
        nameLocation: 'middle',
        nameGap: 28,
        axisTick: {
          show: true, interval: every - 1, alignWithLabel: true, lineStyle: {color: theme.muted},
        },
        axisLabel: {interval: every - 1},
      }),
      yAxis: [
        rowAxis('left', leftLabel),
        rowAxis('right', (row) => row.note),
      ],
      visualMap: {
        type: 'piecewise',
        dimension: 2,
        orient: 'horizontal',
        left: 'center',
        top: 0,
        itemSymbol: 'rect',
        selectedMode: false,
        textStyle: {color: theme.muted},
        pieces: HEAT_STEPS.map((step, i) => ({...step, color: theme.heat[i]})),
      },
      series: [{
        type: 'heatmap',
        progressive: 0,
        data: data.cells,
        itemStyle: {borderColor: theme.card, borderWidth: 1},
        emphasis: {itemStyle: {borderColor: theme.ink}},
      }],
    };
  }

  function sizes(data, theme) {
    const number = (value) => value.toLocaleString('en', {maximumSignificantDigits: 3});
    const line = (series, i) => ({
      type: 'line',
      name: series.name,
      data: series.points,
      symbol: SYMBOLS[i % SYMBOLS.length],
      symbolSize: 11,
      label: {
        show: data.series.length === 1,
        color: theme.ink,
        formatter: (item) => number(item.value[1]),
      },
      labelLayout: {hideOverlap: true},
      lineStyle: {type: DASHES[i % DASHES.length], width: data.bandwidth ? 2 : 0},
    });
    return {
      color: theme.series,
      grid: {left: 24, right: 24, top: 56, bottom: 28, containLabel: true},
      legend: {top: 0, textStyle: {color: theme.ink}, inactiveColor: theme.line},
      tooltip: tooltip(theme, (item) =>
        [item.seriesName + ', ' + data.sizes[item.value[0]], item.value[2]]),
      xAxis: axis(theme, {
        type: 'category',
        data: data.sizes,
        name: data.sizeAxis,
        nameLocation: 'middle',
        nameGap: 30,
      }),
      yAxis: axis(theme, {
        type: 'log',
        min: (range) => 10 ** Math.floor(Math.log10(range.min) - 0.05),
        max: (range) => 10 ** Math.ceil(Math.log10(range.max) + 0.05),
        name: data.valueAxis,
        nameTextStyle: {color: theme.muted, align: 'left'},
        axisLabel: {formatter: number},
      }),
      series: data.series.map(line),
    };
  }

  function steps(data, theme) {
    return {
      color: theme.series,
      grid: {left: 24, right: 24, top: 34, bottom: 28, containLabel: true},
      tooltip: tooltip(theme, (item) => ['Step ' + item.value[0], item.value[2]]),
      xAxis: axis(theme, {
        type: 'value', min: 'dataMin', max: 'dataMax', minInterval: 1,
        name: 'Step', nameLocation: 'middle', nameGap: 28,
      }),
      yAxis: axis(theme, {type: 'value', name: 'Milliseconds'}),
      series: [{type: 'line', data: data.points, symbolSize: 4}],
    };
  }

  const KINDS = {
    steps: {option: steps, height: () => 220},
    waits: {option: waits, height: (data) => 20 + headroom(data) + 80 * data.rows},
    lateness: {
      option: lateness,
      height: (data) => 80 + data.rows.length * (data.rows.length > 12 ? 16 : 26),
    },
    sizes: {option: sizes, height: (data) => (data.sizes.length > 3 ? 300 : 220)},
  };

  const charts = [...document.querySelectorAll('.chart')].map((element) => {
    const kind = KINDS[element.dataset.kind];
    const data = JSON.parse(element.dataset.chart);
    element.style.height = kind.height(data) + 'px';
    return {element, kind, data, view: echarts.init(element)};
  });

  function draw() {
    const theme = readTheme();
    for (const {element, kind, data, view} of charts) {
      const option = kind.option(data, theme, element.clientWidth);
      view.resize();
      view.setOption({animation: false, textStyle: {fontFamily: FONT}, ...option}, true);
    }
  }

  draw();
  addEventListener('resize', draw);
  matchMedia('screen and (prefers-color-scheme: dark)').addEventListener('change', draw);
  document.body.dataset.drawnMs = Math.round(performance.now());
})();
