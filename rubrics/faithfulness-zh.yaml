# Model-written. 本量表由模型撰写，用于 samples/faithfulness-zh.csv，需设置 `text: [question, source, answer]`。
name: 忠实度与相关性
instructions: 每个样本包含问题（question）、资料（source）和回答（answer）。回答只应以资料为依据。
total:
  temperature: 0.1  # 从严：相关性再高，也抵消不了编造。
dimensions:
  - name: 忠实度
    definition: 资料是否支持这条陈述？不借助资料以外的知识，也不考虑是否切题。
    statements: answer
    temperature: 0.1  # 从严：一条编造就会把得分拉到底。
    levels:
      0: {name: 不支持, value: 0, description: 与资料矛盾或毫无依据，包括弄错数字、名称或把意思说反。}
      3: {name: 略有依据, value: 0.3, description: 资料中有线索，但主要内容是猜测。}
      7: {name: 部分支持, value: 0.7, description: 主要内容有依据，但漏掉了条件或夸大了范围。}
      9: {name: 基本支持, value: 0.9, description: 有依据，只是用了约数或措辞不够严密，不致误导。}
      10: {name: 完全支持, value: 1.0, description: 各项内容都见于资料或可由资料推出，或如实指出资料未提及。}
  - name: 回答相关性
    definition: 这条陈述是否有助于回答问题？不考虑真假。
    statements: answer
    temperature: 0.5  # 取平均：题外话只按所占比例扣分。
    levels:
      0: {name: 无关, value: 0, description: 谈的是别的事，或只是空话。}
      3: {name: 略有关联, value: 0.3, description: 话题相同，但对所问之事没有帮助。}
      7: {name: 部分相关, value: 0.7, description: 提供背景，有助于理解或使用答案。}
      9: {name: 基本相关, value: 0.9, description: 间接给出答案，或说明答案的理由、条件。}
      10: {name: 完全相关, value: 1.0, description: 直接回答了问题或其中一问，或指出资料无法回答。}
